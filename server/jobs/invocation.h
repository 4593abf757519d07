#pragma once

#include "base/locations.h"
#include "server/config/config.h"
#include "server/run/command_runner.h"
#include "server/store/store.h"

namespace poold {

/// Fills a job's command in from its pool and its account. The result refers to its input.
[[nodiscard]] Invocation invocation_of(const StoredJob& job, std::uint32_t attempt,
                                       const PoolConfig& pool, const Account& account);

}  // namespace poold
