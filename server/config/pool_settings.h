#pragma once

#include "base/result.h"
#include "poold/settings.h"
#include "poold/v1/pool.pb.h"

namespace poold {

/// `base` with every setting that `change` has replaced.
[[nodiscard]] v1::PoolSettings overlay(v1::PoolSettings base, const v1::PoolSettings& change);

/// `chosen` with a default for every setting that it lacks.
[[nodiscard]] v1::PoolSettings with_defaults(const v1::PoolSettings& chosen);

/// Checks complete settings, and gives the executor's share of them.
Result<Settings> executor_settings(const v1::PoolSettings& settings, bool allow_core_timeout);

}  // namespace poold
