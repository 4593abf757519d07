#include "server/jobs/tally.h"

#include <algorithm>
#include <cmath>

namespace poold {

void Times::add(Duration time) {
  if (times_.size() < kKept) times_.emplace_back();
  Duration& slot = times_[added_++ % kKept];
  sum_ += static_cast<double>((time - slot).count());
  slot = time;
  all_.add(time);
}

std::optional<Duration> Times::mean() const {
  if (times_.empty()) return {};
  return Duration(std::llround(sum_ / static_cast<double>(times_.size())));
}

void Times::report(v1::Percentiles& percentiles) const {
  if (times_.empty()) return;
  std::vector<Duration> sorted = times_;
  std::ranges::sort(sorted);
  const auto at = [&sorted](std::size_t percent) {
    return to_proto(sorted[(sorted.size() * percent - 1) / 100]);
  };
  *percentiles.mutable_p50() = at(50);
  *percentiles.mutable_p90() = at(90);
  *percentiles.mutable_p99() = at(99);
}

void Tally::count(const v1::Job& finished) {
  using enum v1::JobState;
  v1::OutcomeCounts& counts = outcomes_;
  switch (finished.state()) {
    case JOB_STATE_SUCCEEDED: counts.set_succeeded(counts.succeeded() + 1); break;
    case JOB_STATE_FAILED: counts.set_failed(counts.failed() + 1); break;
    case JOB_STATE_TIMED_OUT: counts.set_timed_out(counts.timed_out() + 1); break;
    case JOB_STATE_CANCELLED: counts.set_cancelled(counts.cancelled() + 1); break;
    case JOB_STATE_DISCARDED: counts.set_discarded(counts.discarded() + 1); break;
    case JOB_STATE_DRAINED: counts.set_drained(counts.drained() + 1); break;
    default: counts.set_lost(counts.lost() + 1);
  }
  // A job that was lost may have ended long before that was noticed.
  if (finished.has_start_time() && finished.state() != JOB_STATE_LOST) {
    wait_times_.add(
        time_between(finished.has_due_time() ? finished.due_time() : finished.submit_time(),
                     finished.start_time()));
    run_times_.add(time_between(finished.start_time(), finished.finish_time()));
  }
}

void Tally::report(v1::PoolStats& stats) const {
  *stats.mutable_outcomes() = outcomes_;
  wait_times_.report(*stats.mutable_wait_time());
  run_times_.report(*stats.mutable_run_time());
}

}  // namespace poold
