#include "poold/settings.h"

#include <sched.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>

namespace poold {

void Settings::validate() const {
  if (max_size == 0) throw std::invalid_argument("max_size must be at least 1");
  if (core_size > max_size) {
    throw std::invalid_argument("core_size (" + std::to_string(core_size) +
                                ") must not exceed max_size (" + std::to_string(max_size) + ")");
  }
  if (keep_alive.count() < 0) throw std::invalid_argument("keep_alive must not be negative");
  if (keep_alive.count() == 0 && allow_core_timeout) {
    throw std::invalid_argument("keep_alive must be above zero when allow_core_timeout is set");
  }
}

Settings SettingsChange::applied_to(const Settings& settings) const {
  return {.core_size = core_size.value_or(settings.core_size),
          .max_size = max_size.value_or(settings.max_size),
          .queue_capacity = queue_capacity.value_or(settings.queue_capacity),
          .keep_alive = keep_alive.value_or(settings.keep_alive),
          .allow_core_timeout = allow_core_timeout.value_or(settings.allow_core_timeout),
          .growth = growth.value_or(settings.growth)};
}

std::size_t usable_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  return std::max(1U, std::thread::hardware_concurrency());  // More CPUs than a cpu_set_t holds.
}

namespace presets {

Settings fixed(std::size_t size) { return {.core_size = size, .max_size = size}; }
Settings single_thread() { return fixed(1); }
Settings cached() { return {.core_size = 0, .max_size = kUnbounded, .queue_capacity = 0}; }
Settings cpu_bound() { return fixed(usable_cpus() + 1); }
Settings io_bound() { return fixed(2 * usable_cpus()); }

}  // namespace presets
}  // namespace poold
