#pragma once

#include "base/result.h"
#include "poold/v1/job.pb.h"

namespace poold::ctl {

/// From `wait` and `batch`.
inline constexpr int kSomeJobDidNotSucceed = 1;

[[nodiscard]] int exit_status_of(const Error& error);

/// For `run`: the finished job's own, as far as it has one, and 0 only if it succeeded.
[[nodiscard]] int exit_status_of(const v1::Job& job);

/// Prints the error, and returns its exit status.
int report(const Error& error);

}  // namespace poold::ctl
