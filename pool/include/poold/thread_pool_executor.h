#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "poold/deadline.h"
#include "poold/extensions.h"
#include "poold/future.h"
#include "poold/invoke.h"
#include "poold/settings.h"
#include "poold/statistics.h"
#include "poold/task.h"

namespace poold {

class AsioExecutor;

/// What became of a task that was offered to a pool.
struct [[nodiscard]] Admission {
  Task refused = {};              ///< The task itself, if the pool did not take it.
  Ticket ticket = Ticket::kNone;  ///< Set if it went into the queue.

  explicit operator bool() const { return !refused; }
};

/// Names a submission that waits for room.
enum class WaitId : std::uint64_t { kNone = 0 };

/// A submission that has begun to wait, or else what became of it at once.
struct [[nodiscard]] Waiting {
  WaitId id = WaitId::kNone;
  Admission admission = {};
};

/// A thread pool with the semantics of Java's ThreadPoolExecutor.
///
/// A new task goes to the first of these that can take it:
///  1. a new worker, if there are fewer than `core_size`;
///  2. the queue;
///  3. a new worker, if there are fewer than `max_size`;
///  4. the rejection handler.
///
/// Every task runs once, or is rejected, or is given back. Any thread may call any member,
/// the pool's own tasks included, but a task must not destroy its pool or await its termination.
/// An empty task or invalid settings throw std::invalid_argument and change nothing.
class ThreadPoolExecutor {
 public:
  /// Starts no thread.
  explicit ThreadPoolExecutor(const Settings& settings, Extensions extensions = {});
  /// Shuts down, lets the queue run, and joins the workers.
  ~ThreadPoolExecutor();
  ThreadPoolExecutor(const ThreadPoolExecutor&) = delete;
  ThreadPoolExecutor& operator=(const ThreadPoolExecutor&) = delete;

  // Submitting.

  /// Returns the task's ticket if it was queued.
  Ticket execute(Task task);

  /// Like execute(), for a function that takes nothing or a std::stop_token. Its result, or what it
  /// throws, goes to the future.
  template <class F>
  Future<detail::ResultOf<F>> submit(F function, int priority = 0) {
    return submit(package(std::move(function), priority));
  }

  /// The same for what package() made.
  template <class T>
  Future<T> submit(Packaged<T> packaged) {
    const Ticket ticket = execute(std::move(packaged.task));
    packaged.future.place_ = {scheduler_, ticket};
    return std::move(packaged.future);
  }

  /// Submits a range of functions, and returns their futures, in order and all done: those that
  /// are not done at the deadline are cancelled.
  template <class Functions>
  auto invoke_all(Functions functions, Deadline deadline = kNever) {
    return detail::invoke_all(*this, functions, deadline);
  }

  /// Returns the first result, and cancels the other functions. Throws what the last one threw if
  /// all fail, and TimeoutError at the deadline.
  template <class Functions>
  auto invoke_any(Functions functions, Deadline deadline = kNever) {
    return detail::invoke_any(*this, functions, deadline);
  }

  /// For Boost.Asio. Include <poold/asio_executor.h> to use it.
  template <class Executor = AsioExecutor>
  [[nodiscard]] Executor get_executor() {
    return Executor(*this);
  }

  /// Like execute(), but gives the task back instead of calling the rejection handler.
  Admission try_execute(Task task);

  /// Blocks while the pool is full. Waiting submissions get room in the order that they came, and
  /// before any newcomer. Gives the task back at the deadline or on shutdown.
  Admission execute_when_room(Task task, Deadline deadline = kNever);

  /// Likewise without blocking. If the task has to wait, `done` is called once when that is over,
  /// unless it is cancelled, by whichever thread ends it and with no lock held. It must not throw.
  Waiting execute_or_wait(Task task, std::function<void(Admission)> done);

  /// Gives a waiting task back. Returns an empty one if its wait is already over.
  Task cancel_wait(WaitId wait);

  /// Puts back work that was accepted before: it ignores the queue's bounds, and is taken after
  /// shutdown() for as long as a worker is left to run it.
  Admission requeue(Task task);

  /// Like try_execute(), but makes room by moving the longest-waiting tasks to `evicted`.
  Admission displace_oldest(Task task, std::vector<Task>& evicted);

  // The queue.

  /// Takes a task out of the queue. Returns an empty one if it has left.
  Task remove(Ticket ticket);

  /// Likewise for the task that would start next.
  Task poll();

  /// Drops the queued tasks that are cancelled, and returns their number.
  std::size_t purge();

  // Tuning.

  /// Applies the whole change in one step. It interrupts no task and drops none.
  void reconfigure(const SettingsChange& change);
  void set_thread_factory(ThreadFactory factory);
  void set_rejection_handler(RejectionHandler handler);

  /// Starts an idle core worker. False if they are all there.
  bool prestart_core_worker();
  /// Starts the missing core workers, and returns their number.
  std::size_t prestart_all_core_workers();

  /// A paused pool starts no task, and only queues. One that a worker has been given counts as
  /// started. Shutting down ends the pause.
  void pause();
  void resume();

  // Stopping. Neither shutdown waits, and both may be repeated.

  /// Rejects new tasks, and lets the queued ones run.
  void shutdown();
  /// Also stops the running tasks' tokens, and returns the queued tasks in the order of the queue.
  std::vector<Task> shutdown_now();

  /// False if the pool has not terminated by the end of the timeout.
  template <class Rep, class Period>
  bool await_termination(std::chrono::duration<Rep, Period> timeout) {
    return await_termination(deadline_after(timeout));
  }
  bool await_termination(Deadline deadline = kNever);

  // Watching.

  [[nodiscard]] Settings settings() const;
  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] RunState run_state() const { return statistics().run_state; }
  [[nodiscard]] bool is_shutdown() const { return run_state() != RunState::kRunning; }
  [[nodiscard]] bool is_terminated() const { return run_state() == RunState::kTerminated; }

 private:
  std::shared_ptr<detail::Scheduler> scheduler_;
};

}  // namespace poold
