#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "poold/v1/job.pb.h"

namespace poold::ctl {

/// The label that a named batch's jobs have its name in.
inline constexpr const char* kBatchLabel = "batch";

/// Gives the jobs of a named batch the keys that they had in its earlier runs.
///
/// A key stands for what a job does, and not for its place, so lines may be added, removed or
/// reordered between runs. The environment and the job options are no part of it.
class BatchName {
 public:
  /// Throws Failure for one that cannot be a name.
  explicit BatchName(std::string name);

  void mark(v1::JobSpec& spec);

 private:
  std::string name_;
  std::unordered_map<std::uint64_t, std::uint32_t> times_seen_;  // Like lines are each a job.
};

}  // namespace poold::ctl
