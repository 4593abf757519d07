#pragma once

#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>

namespace poold {

inline constexpr std::size_t kUnbounded = std::numeric_limits<std::size_t>::max();

/// When a pool grows past its core size.
enum class Growth {
  kQueueFirst,  ///< Once the queue is full, as in Java.
  kEager,       ///< As soon as no worker is free, before anything waits in the queue.
};

/// Everything about a pool that can change while it runs.
struct Settings {
  std::size_t core_size = 1;
  std::size_t max_size = 1;
  /// 0 is direct hand-off: a task is accepted only if a worker can take it now.
  std::size_t queue_capacity = kUnbounded;
  /// How long a worker above the core size stays idle before it leaves.
  std::chrono::nanoseconds keep_alive = std::chrono::seconds(60);
  /// Applies keep_alive to every worker.
  bool allow_core_timeout = false;
  Growth growth = Growth::kQueueFirst;

  /// Throws std::invalid_argument, naming the rule that these settings break.
  void validate() const;

  bool operator==(const Settings&) const = default;
};

/// The settings to replace. The others stay.
struct SettingsChange {
  std::optional<std::size_t> core_size = {};
  std::optional<std::size_t> max_size = {};
  std::optional<std::size_t> queue_capacity = {};
  std::optional<std::chrono::nanoseconds> keep_alive = {};
  std::optional<bool> allow_core_timeout = {};
  std::optional<Growth> growth = {};

  [[nodiscard]] Settings applied_to(const Settings& settings) const;
};

/// The number of CPUs that this process may use.
[[nodiscard]] std::size_t usable_cpus();

namespace presets {

/// `size` workers and an unbounded queue.
[[nodiscard]] Settings fixed(std::size_t size);
/// One worker, so tasks run in order.
[[nodiscard]] Settings single_thread();
/// A worker for every task that finds none free. Idle workers leave after a minute.
[[nodiscard]] Settings cached();
/// One worker more than there are CPUs.
[[nodiscard]] Settings cpu_bound();
/// Two workers for each CPU.
[[nodiscard]] Settings io_bound();

}  // namespace presets
}  // namespace poold
