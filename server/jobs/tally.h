#pragma once

#include <optional>
#include <vector>

#include "base/units.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/pool.pb.h"
#include "server/jobs/histogram.h"

namespace poold {

/// A series of durations: the last few exactly, and all of them roughly.
class Times {
 public:
  void add(Duration time);
  [[nodiscard]] std::optional<Duration> mean() const;
  void report(v1::Percentiles& percentiles) const;
  [[nodiscard]] const Histogram& all() const { return all_; }

 private:
  static constexpr std::size_t kKept = 1024;

  std::vector<Duration> times_;
  std::size_t added_ = 0;
  double sum_ = 0;
  Histogram all_;
};

/// How a pool's jobs have ended, and how long they took.
class Tally {
 public:
  void count(const v1::Job& finished);
  void report(v1::PoolStats& stats) const;
  [[nodiscard]] const Times& wait_times() const { return wait_times_; }
  [[nodiscard]] const Times& run_times() const { return run_times_; }

 private:
  v1::OutcomeCounts outcomes_;
  Times wait_times_;
  Times run_times_;
};

}  // namespace poold
