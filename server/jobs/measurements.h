#pragma once

#include <vector>

#include "poold/v1/pool.pb.h"
#include "server/jobs/histogram.h"

namespace poold {

/// The statistics, with what only the metrics need.
struct Measurements {
  struct OfPool {
    v1::PoolStats stats;
    Histogram wait_times;
    Histogram run_times;
  };

  std::vector<OfPool> pools;
  Histogram commit_times;
  std::uint64_t kept_jobs = 0;
  std::uint64_t kept_bytes = 0;
  bool disk_is_low = false;
};

}  // namespace poold
