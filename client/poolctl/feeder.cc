#include "client/poolctl/feeder.h"

#include <utility>

#include "base/limits.h"

namespace poold::ctl {

Feeder::Feeder(BatchInput& input, JobStream& stream, const Options& options)
    : input_(input),
      stream_(stream),
      most_unsettled_(options.batch.most_unfinished.value_or(UINT64_MAX)) {
  const bool attached = !options.batch.detach;
  request_.set_wait_for_room(options.job.wait_for_room.value_or(true));
  request_.set_report_outcomes(attached);
  request_.set_cancel_on_disconnect(attached);
  request_.mutable_env()->insert(input.shared_env().begin(), input.shared_env().end());
  thread_ = std::jthread([this](const std::stop_token& stop) { feed(stop); });
}

Feeder::~Feeder() {
  abandoned_.request_stop();
  stream_.abort();
}

void Feeder::feed(const std::stop_token& stop) {
  const Result<> read = attempt([&] {
    input_.read(
        {.job = [&](v1::JobSpec spec, std::uint64_t line) { add(std::move(spec), line, stop); },
         .pause = [this] { flush(); }},
        stop);
  });
  if (!read) {
    const MutexLock lock(mutex_);
    bad_input_ = read.error();
  }
  await_fewer_than(1, abandoned_.get_token());
  stream_.close();
}

void Feeder::add(v1::JobSpec spec, std::uint64_t line_number, const std::stop_token& stop) {
  constexpr std::size_t kRequestBytes = 64 * kKiB;  // Small enough for the first to start at once.
  if (const Progress now = progress(); now.sent - now.settled >= most_unsettled_) {
    flush();
    await_fewer_than(most_unsettled_, stop);
  }
  if (stop.stop_requested()) return;
  {
    const MutexLock lock(mutex_);
    lines_.emplace_hint(lines_.end(), sent_++, line_number);
  }
  if (spec.idempotency_key().empty()) spec.set_idempotency_key(keys_.next());
  request_bytes_ += spec.ByteSizeLong();
  *request_.add_jobs() = std::move(spec);
  if (request_bytes_ >= kRequestBytes || request_.jobs_size() == limits::kJobsPerRequest) flush();
}

void Feeder::flush() {
  if (request_.jobs().empty()) return;
  stream_.send(request_);  // If the stream has ended, the receiving half finds out why.
  request_.clear_jobs();
  request_bytes_ = 0;
}

void Feeder::await_fewer_than(std::uint64_t unsettled, const std::stop_token& stop) {
  MutexLock lock(mutex_);
  settled_.wait(lock, stop, [&]() POOLD_REQUIRES(mutex_) { return lines_.size() < unsettled; });
}

std::uint64_t Feeder::line_of(std::uint64_t index) const {
  const MutexLock lock(mutex_);
  return lines_.at(index);
}

void Feeder::settle(std::uint64_t index) {
  const MutexLock lock(mutex_);
  lines_.erase(index);
  if (lines_.empty() || lines_.size() + 1 == most_unsettled_) settled_.notify_one();
}

Feeder::Progress Feeder::progress() const {
  const MutexLock lock(mutex_);
  return {.sent = sent_, .settled = sent_ - lines_.size()};
}

std::optional<Error> Feeder::bad_input() const {
  const MutexLock lock(mutex_);
  return bad_input_;
}

}  // namespace poold::ctl
