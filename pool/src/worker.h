#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include "parker.h"
#include "poold/task.h"

namespace poold::detail {

/// One place in the pool. Shared, so that it can be woken after the scheduler's lock is released.
struct alignas(64) Worker : std::enable_shared_from_this<Worker> {
  // Guarded by the scheduler's lock.
  bool idle = false;
  Task handed;  ///< Given to this worker directly. It runs next, whatever else happens.
  std::thread thread;

  std::atomic<bool> finishing = false;  ///< See TaskContext::mark_finishing().
  Parker parker;
};

/// A thread that exists, but waits to hear whether it is wanted.
///
/// Threads are slow to create and may fail to be, so that happens outside the lock, before the
/// pool counts them. No task can then be left relying on a worker that never comes.
class Recruit {
 public:
  Recruit() = default;
  Recruit(const Recruit&) = delete;
  Recruit& operator=(const Recruit&) = delete;

  /// Lets the thread go: to work if it was hired, else to its end.
  ~Recruit() {
    const bool unwanted = thread.joinable();
    if (hired) hired->set_value(!unwanted);
    if (unwanted) thread.join();
  }

  explicit operator bool() const { return thread.joinable(); }

  std::shared_ptr<Worker> worker;
  std::thread thread;  ///< Moving it into the worker is what hires it.
  std::unique_ptr<std::promise<bool>> hired;
};

}  // namespace poold::detail
