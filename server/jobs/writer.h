#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "poold/deadline.h"
#include "poold/mutex.h"
#include "poold/task.h"

namespace poold {

/// The thread that owns the jobs and writes to the store.
///
/// A turn is `begin`, whatever has been posted, in order, and `commit`. What is posted during a
/// commit shares the next, so the busier the daemon is, the less each job pays for syncing.
class Writer {
 public:
  /// Names a step that waits for its time.
  using Timer = std::pair<Deadline, std::uint64_t>;

  Writer(std::function<void()> begin, std::function<void()> commit);
  ~Writer() { close(); }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  void post(Task step);
  /// Leaves the writer asleep, so that the step can share a commit with the next one.
  /// Another post, or a wake(), must follow.
  void post_quietly(Task step);
  void wake();
  /// Has the step run within a moment, or at the next post or wake(), so that many share a commit.
  void post_soon(Task step);
  /// For a thread that would only wait for the step: if the writer is asleep, this thread stands in
  /// for it for one turn, which saves two context switches. "The writer's thread" includes it.
  void post_and_help(Task step);
  /// For a step: has the commit wait for the steps that are posted next, for a moment at most.
  void prolong_turn();
  Timer post_at(Deadline time, Task step);
  /// If its time has come, the step may still run.
  void cancel(const Timer& timer);

  /// Runs what has been posted, but no timer, and joins. Later steps are never run.
  void close();

 private:
  void run();
  bool await_turn();
  bool take_turn();
  void post_by(Deadline time, Task step);

  const std::function<void()> begin_;
  const std::function<void()> commit_;
  std::vector<Task> this_turn_;
  bool is_prolonged_ = false;
  std::optional<Timer> end_of_turn_;  // Set while a turn waits for more steps.
  Mutex mutex_;
  std::condition_variable posted_;
  std::vector<Task> steps_ POOLD_GUARDED_BY(mutex_);
  Deadline due_ POOLD_GUARDED_BY(mutex_) = kNever;  // When steps_ must be run.
  std::map<Timer, Task> timers_ POOLD_GUARDED_BY(mutex_);
  std::uint64_t last_timer_ POOLD_GUARDED_BY(mutex_) = 0;
  bool busy_ POOLD_GUARDED_BY(mutex_) = false;  // Whoever is taking a turn looks at due_ after it.
  bool closing_ POOLD_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace poold
