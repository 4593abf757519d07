#pragma once

#include <optional>

#include "server/config/config.h"
#include "server/store/store.h"

namespace poold {

/// How long a job waits after an attempt that ends in `state`. Nothing if it gets no other.
/// `pool` is null if that has left the config file.
[[nodiscard]] std::optional<Duration> pause_before_retry(const StoredJob& job, v1::JobState state,
                                                         const PoolConfig* pool);

}  // namespace poold
