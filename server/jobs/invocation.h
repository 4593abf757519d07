#pragma once

#include "server/config/config.h"
#include "server/jobs/job.h"
#include "server/run/residence.h"

// Filling in what is to be run from a pool's configuration.
namespace poold {

/// A job's own limits, or else its pool's.
[[nodiscard]] shim::Limits limits_of(const v1::Limits& own, const PoolConfig& pool);

[[nodiscard]] std::optional<Duration> timeout_of(const StoredJob& job, const PoolConfig& pool);

/// For a command. The result refers to its input.
[[nodiscard]] Invocation invocation_of(const Run& run, const PoolConfig& pool);

/// For the pool of a resident handler.
[[nodiscard]] Program program_of(const std::string& name, const PoolConfig& pool);

}  // namespace poold
