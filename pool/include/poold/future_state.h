#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <variant>

#include "poold/deadline.h"

namespace poold {

enum class FutureStatus {
  kPending,  ///< Its task has not started.
  kRunning,
  kSucceeded,
  kFailed,     ///< Its task threw.
  kCancelled,  ///< By cancel(), or because its task was destroyed without having run.
};

namespace detail {

/// What a future and its task share, apart from the value.
///
///   kPending -> kRunning -> kSucceeded or kFailed
///       \___________\______> kCancelled
///
/// One compare-and-swap makes each move, so exactly one of the last three is reached. The result is
/// written before the move to kSucceeded or kFailed, and read only after it.
class FutureState {
 public:
  explicit FutureState(bool interruptible)
      : stop(interruptible ? std::stop_source() : std::stop_source(std::nostopstate)) {}

  [[nodiscard]] FutureStatus status() const { return status_; }
  [[nodiscard]] bool is_done() const { return status() > FutureStatus::kRunning; }

  /// False, changing nothing, if the status was not `from`.
  bool move(FutureStatus from, FutureStatus to) {
    if (!status_.compare_exchange_strong(from, to)) return false;
    if (to != FutureStatus::kRunning && (has_sleeper_ || on_done)) announce();
    return true;
  }

  /// False at the deadline.
  bool wait_until(Deadline deadline) { return is_done() || sleep_until(deadline); }

  /// Throws unless the status is kSucceeded.
  void check() const;

  std::stop_source stop;  ///< Each future has its own, so a request cannot reach another task.
  std::exception_ptr failure;
  std::function<void()> on_done;  ///< May only be set before the task is submitted.

 private:
  void announce();
  bool sleep_until(Deadline deadline);

  // A waiter sets has_sleeper_ and then reads status_, and move() does the reverse. Both are
  // sequentially consistent, so at least one of them sees the other.
  std::atomic<FutureStatus> status_ = FutureStatus::kPending;
  std::atomic<bool> has_sleeper_ = false;
};

template <class T>
struct ValueState : FutureState {
  using FutureState::FutureState;

  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
};

}  // namespace detail
}  // namespace poold
