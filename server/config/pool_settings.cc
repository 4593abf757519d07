#include "server/config/pool_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/limits.h"
#include "base/units.h"

namespace poold {

v1::PoolSettings overlay(v1::PoolSettings base, const v1::PoolSettings& change) {
  if (change.has_keep_alive()) base.clear_keep_alive();  // Or their seconds and nanos would mix.
  base.MergeFrom(change);
  return base;
}

v1::PoolSettings with_defaults(const v1::PoolSettings& chosen) {
  const std::size_t most = chosen.has_max_size() ? chosen.max_size() : limits::kPoolSize;
  v1::PoolSettings defaults;
  defaults.set_core_size(static_cast<std::uint32_t>(std::min(usable_cpus(), most)));
  defaults.set_max_size(chosen.has_core_size() ? std::max(chosen.core_size(), 1U)
                                               : defaults.core_size());
  defaults.set_queue_capacity(100'000);
  defaults.set_queue_bytes(256 * kMiB);
  *defaults.mutable_keep_alive() = to_proto(Settings().keep_alive);
  defaults.set_rejection(v1::REJECTION_POLICY_ABORT);
  defaults.set_growth(v1::GROWTH_QUEUE_FIRST);
  return overlay(defaults, chosen);
}

Result<Settings> executor_settings(const v1::PoolSettings& settings, bool allow_core_timeout) {
  if (const auto size = std::max(settings.core_size(), settings.max_size());
      size > limits::kPoolSize) {
    return limit_exceeded("workers in a pool", limits::kPoolSize, size);
  }
  if (settings.queue_capacity() < kUnboundedCapacity) {
    return invalid_argument("queue_capacity must be at least 0, or -1 for unbounded");
  }
  if (settings.rejection() == 0 || !v1::RejectionPolicy_IsValid(settings.rejection())) {
    return invalid_argument("rejection is not one of the policies");
  }
  if (settings.growth() == 0 || !v1::Growth_IsValid(settings.growth())) {
    return invalid_argument("growth is neither queue-first nor eager");
  }
  const Settings converted{
      .core_size = settings.core_size(),
      .max_size = settings.max_size(),
      .queue_capacity = settings.queue_capacity() == kUnboundedCapacity
                            ? kUnbounded
                            : static_cast<std::size_t>(settings.queue_capacity()),
      .keep_alive = from_proto(settings.keep_alive()),
      .allow_core_timeout = allow_core_timeout,
      .growth = settings.growth() == v1::GROWTH_EAGER ? Growth::kEager : Growth::kQueueFirst};
  try {
    converted.validate();
  } catch (const std::invalid_argument& broken_rule) {
    return invalid_argument(broken_rule.what());
  }
  return converted;
}

}  // namespace poold
