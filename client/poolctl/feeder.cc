#include "client/poolctl/feeder.h"

#include <utility>

namespace poold::ctl {

Feeder::Feeder(BatchInput& input, JobStream& stream, std::uint64_t most_unsettled)
    : input_(input),
      stream_(stream),
      most_unsettled_(most_unsettled),
      thread_([this](const std::stop_token& stop) { feed(stop); }) {}

Feeder::~Feeder() { stream_.abort(); }

void Feeder::feed(const std::stop_token& stop) {
  const Result<> read = attempt([&] {
    input_.read([&](v1::JobSpec spec, std::uint64_t line) { add(std::move(spec), line, stop); },
                stop);
  });
  if (!read) {
    const MutexLock lock(mutex_);
    bad_input_ = read.error();
  }
  stream_.close();
}

void Feeder::add(v1::JobSpec spec, std::uint64_t line_number, const std::stop_token& stop) {
  {
    MutexLock lock(mutex_);
    settled_.wait(lock, stop,
                  [this]() POOLD_REQUIRES(mutex_) { return lines_.size() < most_unsettled_; });
    if (stop.stop_requested()) return;
    lines_.emplace_hint(lines_.end(), sent_++, line_number);
  }
  stream_.add(std::move(spec));
}

std::uint64_t Feeder::line_of(std::uint64_t index) const {
  const MutexLock lock(mutex_);
  return lines_.at(index);
}

std::map<std::uint64_t, std::uint64_t> Feeder::unsettled_lines() const {
  const MutexLock lock(mutex_);
  return lines_;
}

void Feeder::settle(std::uint64_t index) {
  const MutexLock lock(mutex_);
  lines_.erase(index);
  if (lines_.size() + 1 == most_unsettled_) settled_.notify_one();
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
