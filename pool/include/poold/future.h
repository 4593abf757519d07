#pragma once

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "poold/future_state.h"
#include "poold/task.h"
#include "poold/task_queue.h"

namespace poold {

class ThreadPoolExecutor;

/// The result of a task that was cancelled, discarded or otherwise never run.
class CancelledError : public std::runtime_error {
 public:
  CancelledError() : runtime_error("the task was cancelled") {}
};

/// Whether cancelling a running task also stops its std::stop_token.
enum class Interrupt : bool { kNo, kYes };

namespace detail {

class Scheduler;

/// Where a future's task was queued. The pool may be gone by the time that it is needed.
struct QueuePlace {
  std::weak_ptr<Scheduler> scheduler;
  Ticket ticket = Ticket::kNone;
};

bool cancel(FutureState& state, const QueuePlace& place, Interrupt interrupt);

template <class F>
inline constexpr bool kInterruptible = std::is_invocable_v<F&, const std::stop_token&>;

template <class F>
using ResultOf = std::remove_cvref_t<
    typename std::conditional_t<kInterruptible<F>, std::invoke_result<F&, const std::stop_token&>,
                                std::invoke_result<F&>>::type>;

/// The task that fulfils a future, or cancels it by being destroyed first.
template <class F>
class FutureTask {
 public:
  using T = ResultOf<F>;

  FutureTask(F function, std::shared_ptr<ValueState<T>> state)
      : state_(std::move(state)), function_(std::move(function)) {}
  FutureTask(FutureTask&&) noexcept(std::is_nothrow_move_constructible_v<F>) = default;
  ~FutureTask() {
    if (state_ && !state_->is_done())
      state_->move(FutureStatus::kPending, FutureStatus::kCancelled);
  }

  [[nodiscard]] bool cancelled() const { return state_->status() == FutureStatus::kCancelled; }

  void operator()(const TaskContext& context) {
    if (!state_->move(FutureStatus::kPending, FutureStatus::kRunning)) return;
    FutureStatus outcome = FutureStatus::kSucceeded;
    try {
      compute(context);
    } catch (...) {
      state_->failure = std::current_exception();
      outcome = FutureStatus::kFailed;
    }
    context.mark_finishing();
    state_->move(FutureStatus::kRunning, outcome);
  }

 private:
  void compute(const TaskContext& context) {
    if constexpr (kInterruptible<F>) {
      const std::stop_callback on_shutdown_now(context.stop_token(),
                                               [this] { state_->stop.request_stop(); });
      keep_result(state_->stop.get_token());
    } else {
      keep_result();
    }
  }

  void keep_result(const auto&... arguments) {
    if constexpr (std::is_void_v<T>) {
      function_(arguments...);
    } else {
      state_->value.emplace(function_(arguments...));
    }
  }

  std::shared_ptr<ValueState<T>> state_;
  [[no_unique_address]] F function_;
};

}  // namespace detail

/// The result of a submitted task. Copies share it, and any thread may use them.
/// Destroying a future neither waits for its task nor cancels it.
template <class T>
class Future {
 public:
  [[nodiscard]] FutureStatus status() const { return state_->status(); }
  [[nodiscard]] bool is_done() const { return state_->is_done(); }
  [[nodiscard]] bool is_cancelled() const { return status() == FutureStatus::kCancelled; }

  void wait() const { state_->wait_until(kNever); }
  /// These are false if it is not done in time.
  [[nodiscard]] bool wait_until(Deadline deadline) const { return state_->wait_until(deadline); }
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return wait_until(deadline_after(timeout));
  }

  /// Waits, and returns the value, or throws what the task threw, or CancelledError.
  std::add_lvalue_reference_t<T> get() const& {
    wait();
    state_->check();
    if constexpr (!std::is_void_v<T>) return *state_->value;
  }

  /// Likewise, but moves the value out, so copies of this future no longer have it.
  T get() && {
    if constexpr (std::is_void_v<T>) {
      get();
    } else {
      return std::move(get());
    }
  }

  /// Makes the future cancelled at once, unless it is done, and says whether it did. A queued task
  /// leaves its queue. A running one goes on until it returns, and its result is dropped.
  bool cancel(Interrupt interrupt = Interrupt::kYes) const {
    return detail::cancel(*state_, place_, interrupt);
  }

 private:
  friend class ThreadPoolExecutor;
  template <class F>
  friend auto package(F function, int priority, std::function<void()> on_done);

  explicit Future(std::shared_ptr<detail::ValueState<T>> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ValueState<T>> state_;
  detail::QueuePlace place_;
};

/// A task, and the future of its result.
template <class T>
struct Packaged {
  Task task;
  Future<T> future;
};

/// For giving a future's task to something other than submit(), or hearing when it is done.
/// `on_done` is called once, by whichever thread completes or cancels the future, and must not
/// throw.
template <class F>
auto package(F function, int priority, std::function<void()> on_done) {
  using T = detail::ResultOf<F>;
  auto state = std::make_shared<detail::ValueState<T>>(detail::kInterruptible<F>);
  state->on_done = std::move(on_done);
  return Packaged<T>{.task = {detail::FutureTask<F>(std::move(function), state), priority},
                     .future = Future<T>(std::move(state))};
}

template <class F>
auto package(F function, int priority = 0) {
  return package(std::move(function), priority, nullptr);
}

}  // namespace poold
