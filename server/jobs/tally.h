#pragma once

#include <optional>
#include <vector>

#include "base/units.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/pool.pb.h"

namespace poold {

/// The last few of a series of durations.
class RecentTimes {
 public:
  void add(Duration time);
  [[nodiscard]] std::optional<Duration> mean() const;
  void report(v1::Percentiles& percentiles) const;

 private:
  static constexpr std::size_t kKept = 1024;

  std::vector<Duration> times_;
  std::size_t added_ = 0;
  double sum_ = 0;
};

/// How a pool's jobs have ended, and how long they took.
class Tally {
 public:
  void count(const v1::Job& finished);
  void report(v1::PoolStats& stats) const;
  [[nodiscard]] std::optional<Duration> mean_run_time() const { return run_times_.mean(); }

 private:
  v1::OutcomeCounts outcomes_;
  RecentTimes wait_times_;
  RecentTimes run_times_;
};

}  // namespace poold
