#include "client/poolctl/feeder.h"

#include <algorithm>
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
  {
    const MutexLock lock(mutex_);
    has_read_all_ = true;
    if (!read) bad_input_ = read.error();
  }
  stream_.close();
}

void Feeder::add(v1::JobSpec spec, std::uint64_t line_number, const std::stop_token& stop) {
  const bool can_run = spec.after_lines().empty() || turn_lines_into_ids(spec, stop);
  {
    MutexLock lock(mutex_);
    settled_.wait(lock, stop,
                  [this]() POOLD_REQUIRES(mutex_) { return lines_.size() < most_unsettled_; });
    if (stop.stop_requested()) return;
    if (!can_run) return stranded_.push_back(line_number);
    if (input_.may_refer_to_lines()) lines_without_verdict_.insert(line_number);
    lines_.emplace_hint(lines_.end(), sent_++, line_number);
  }
  stream_.add(std::move(spec));
}

bool Feeder::turn_lines_into_ids(v1::JobSpec& spec, const std::stop_token& stop) {
  MutexLock lock(mutex_);
  for (const std::uint64_t line : spec.after_lines()) {
    settled_.wait(lock, stop, [this, line]() POOLD_REQUIRES(mutex_) {
      return !lines_without_verdict_.contains(line);
    });
    if (ids_.id_of(line) == 0) return false;
    spec.add_after(ids_.id_of(line));
  }
  spec.clear_after_lines();
  return true;
}

void Feeder::hear(const v1::Verdict& verdict) {
  if (!input_.may_refer_to_lines()) return;
  const MutexLock lock(mutex_);
  const std::uint64_t line = lines_.at(verdict.index());
  lines_without_verdict_.erase(line);
  if (!verdict.has_error()) ids_.add(line, verdict.id());
  settled_.notify_one();
}

std::vector<std::uint64_t> Feeder::stranded_lines() const {
  const MutexLock lock(mutex_);
  return stranded_;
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

Progress Feeder::progress() const {
  const MutexLock lock(mutex_);
  return {.done = sent_ - lines_.size(),
          .total = has_read_all_ ? sent_ : std::max(sent_, input_.count().value_or(0)),
          .total_is_known = has_read_all_ || input_.count()};
}

std::optional<Error> Feeder::bad_input() const {
  const MutexLock lock(mutex_);
  return bad_input_;
}

}  // namespace poold::ctl
