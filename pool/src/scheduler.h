#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "backoff_lock.h"
#include "poold/fifo_queue.h"
#include "poold/thread_pool_executor.h"
#include "worker.h"

namespace poold::detail {

/// The state of a ThreadPoolExecutor, and every decision about it, under one lock.
///
/// Whenever the lock is free:
///  1. queued_ is the number of tasks in queue_.
///  2. A worker is in idle_, or else it has a task or is about to take the lock.
///  3. If a queued task may start and a worker is idle, waking_ is an idle worker that has been, or
///     is about to be, unparked. Only that worker, or handing it a task, clears waking_, and both
///     then restore this rule. So one wake-up is in flight at a time, and none is dropped.
///  4. The first of waiters_ does not fit, even with the help of the idle workers.
///  5. The last worker leaves only when the queue is empty.
///
/// Nothing that may block, and no code of the user's besides the queue and a task's move
/// constructor, runs under the lock: Section puts that off until the lock is released.
///
/// What one thread does may be the cue for another to destroy the pool. So a member that goes on
/// after its decisive step holds a reference, `alive`.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  /// What to do with a task that finds the pool full.
  struct WhenFull {
    bool counts_as_rejection = false;
    bool ignore_bound = false;
    std::vector<Task>* evict_into = nullptr;
    std::function<void(Admission)>* wait_then = nullptr;  ///< Moved from if the task waits.
    WaitId* wait_id = nullptr;
  };

  Scheduler(const Settings& settings, Extensions extensions);

  // admission.cc

  /// Leaves `task` empty unless it was refused.
  Ticket admit(Task& task, const WhenFull& when_full);
  Task cancel_wait(WaitId wait);
  /// With no ticket, the next task.
  Task remove(std::optional<Ticket> ticket);
  std::vector<Ticket> cancelled_tickets() const;

  // workers.cc

  bool prestart_core_worker();

  // scheduler.cc

  void reconfigure(const SettingsChange& change);
  void set_paused(bool paused);
  void set_thread_factory(ThreadFactory factory);
  void set_rejection_handler(RejectionHandler handler);
  std::vector<Task> stop_at(RunState state);
  bool await_termination(Deadline deadline);
  void join();
  Settings settings() const;
  Statistics statistics() const;
  std::shared_ptr<const RejectionHandler> rejection_handler() const;

 private:
  struct Waiter {
    Task task;
    std::function<void(Admission)> done;
  };

  enum class Placement { kDecided, kWantsWorker };

  /// Who may be handed a task when the queue is full. A worker that is finishing may yet spend time
  /// in a hook or a destructor, so it is the last resort before a rejection.
  enum class Help { kIdleWorkers, kFinishingOnesToo };

  /// Holds the lock for a scope, and afterwards does what was put off with defer().
  class POOLD_SCOPED Section {
   public:
    explicit Section(Scheduler& scheduler) POOLD_ACQUIRE(scheduler.lock_) : scheduler_(scheduler) {
      scheduler_.lock_.lock();
    }
    ~Section() POOLD_RELEASE() { scheduler_.unlock(); }
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;

   private:
    Scheduler& scheduler_;
  };

  void defer(Task action) POOLD_REQUIRES(lock_);
  void unlock() POOLD_RELEASE(lock_) {
    if (deferred_.empty() && !to_unpark_) [[likely]] {
      lock_.unlock();
    } else {
      unlock_and_catch_up();
    }
  }
  void unlock_and_catch_up() POOLD_RELEASE(lock_);

  // admission.cc
  Ticket admit_slowly(Task& task, const WhenFull& when_full);
  Placement place(Task& task, Ticket& ticket, const WhenFull& when_full, Recruit* recruit)
      POOLD_REQUIRES(lock_);
  void overflow(Task& task, Ticket& ticket, const WhenFull& when_full) POOLD_REQUIRES(lock_);
  bool offer(Task& task, Ticket& ticket, Help help) POOLD_REQUIRES(lock_);
  void admit_waiters() POOLD_REQUIRES(lock_);
  void answer_first_waiter(Ticket ticket) POOLD_REQUIRES(lock_);
  [[nodiscard]] bool has_room_for(const Task& task) const POOLD_REQUIRES(lock_);
  [[nodiscard]] bool expects_a_worker() const POOLD_REQUIRES(lock_);
  [[nodiscard]] bool grows_before_queueing() const POOLD_REQUIRES(lock_);
  Ticket push(Task& task) POOLD_REQUIRES(lock_);

  // workers.cc
  void work(Worker& worker, bool completed_one);
  bool run(Task& task, const TaskContext& context) const;
  Task next_task(Worker& worker, bool completed_one);
  Task wait_for_task(Worker& worker) POOLD_REQUIRES(lock_);
  void rest(Worker& worker, Deadline deadline) POOLD_REQUIRES(lock_);
  [[nodiscard]] bool must_leave() const POOLD_REQUIRES(lock_);
  [[nodiscard]] bool may_time_out() const POOLD_REQUIRES(lock_);
  Task take_queued() POOLD_REQUIRES(lock_);
  void start_thread(Recruit& recruit, Worker* replacing = nullptr);
  Worker& hire(Recruit& recruit) POOLD_REQUIRES(lock_);
  bool hire_if(bool (Scheduler::*wanted)() const);
  [[nodiscard]] bool ask(bool (Scheduler::*question)() const) const;
  [[nodiscard]] bool lacks_core_worker() const POOLD_REQUIRES(lock_);
  [[nodiscard]] bool backlog_needs_worker() const POOLD_REQUIRES(lock_);
  bool replace_thread(Worker& worker);
  void retire(Worker& worker) POOLD_REQUIRES(lock_);
  void bury(std::thread thread) POOLD_REQUIRES(lock_);
  Worker* free_worker(Help help) POOLD_REQUIRES(lock_);
  void hand(Worker& worker, Task task) POOLD_REQUIRES(lock_);
  void set_busy(Worker& worker) POOLD_REQUIRES(lock_);
  void unpark(Worker& worker) POOLD_REQUIRES(lock_);
  void unpark_all() POOLD_REQUIRES(lock_);

  /// Restores invariant 3.
  void wake_one() POOLD_REQUIRES(lock_) {
    if (waking_ != nullptr || idle_.empty() || queued_ == 0 || paused_) return;
    waking_ = idle_.back();
    unpark(*waking_);
  }

  // scheduler.cc
  void terminate_if_done() POOLD_REQUIRES(lock_);
  void terminate();
  void report(const std::exception_ptr& failure) const noexcept;

  // Never change.
  const Extensions hooks_;
  std::stop_source stop_;

  /// Taken before lock_ by whoever starts a thread, so that racing submitters start no extra ones.
  std::mutex hiring_;

  Mutex termination_mutex_;
  std::condition_variable termination_;
  bool terminated_ POOLD_GUARDED_BY(termination_mutex_) = false;

  // All that queueing or taking a task writes is in one cache line, with the lock.
  alignas(64) mutable BackoffLock lock_;
  std::size_t queued_ POOLD_GUARDED_BY(lock_) = 0;
  std::uint64_t started_ POOLD_GUARDED_BY(lock_) = 0;
  std::uint64_t completed_ POOLD_GUARDED_BY(lock_) = 0;
  FifoQueue fifo_ POOLD_GUARDED_BY(lock_);

  alignas(64) Worker* waking_ POOLD_GUARDED_BY(lock_) = nullptr;
  Worker* spinning_ POOLD_GUARDED_BY(lock_) = nullptr;
  std::vector<Worker*> idle_ POOLD_GUARDED_BY(lock_);  ///< The most recently idle is last.
  std::shared_ptr<Worker> to_unpark_ POOLD_GUARDED_BY(lock_);

  alignas(64) std::vector<Task> deferred_ POOLD_GUARDED_BY(lock_);
  bool paused_ POOLD_GUARDED_BY(lock_) = false;
  RunState state_ POOLD_GUARDED_BY(lock_) = RunState::kRunning;
  Settings settings_ POOLD_GUARDED_BY(lock_);
  const std::unique_ptr<TaskQueue> users_queue_;
  TaskQueue* const queue_ POOLD_ANNOTATE(pt_guarded_by(lock_));  ///< That, or else fifo_.
  std::vector<std::shared_ptr<Worker>> workers_ POOLD_GUARDED_BY(lock_);
  std::map<WaitId, Waiter> waiters_ POOLD_GUARDED_BY(lock_);
  std::uint64_t last_wait_id_ POOLD_GUARDED_BY(lock_) = 0;
  std::uint64_t rejected_ POOLD_GUARDED_BY(lock_) = 0;
  std::size_t largest_size_ POOLD_GUARDED_BY(lock_) = 0;
  /// Each thread that leaves joins the one that left before it, so this is the only one to join.
  std::thread last_to_leave_ POOLD_GUARDED_BY(lock_);
  std::shared_ptr<const ThreadFactory> thread_factory_ POOLD_GUARDED_BY(lock_);
  std::shared_ptr<const RejectionHandler> on_rejection_ POOLD_GUARDED_BY(lock_);
};

}  // namespace poold::detail
