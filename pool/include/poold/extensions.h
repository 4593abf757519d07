#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "poold/rejection.h"
#include "poold/task.h"
#include "poold/task_queue.h"
#include "poold/thread_factory.h"

namespace poold {

/// The parts of a pool that its user may replace. Hooks run with no lock held.
struct Extensions {
  /// An empty queue. The default is a FifoQueue.
  std::unique_ptr<TaskQueue> queue = nullptr;
  /// The default names threads `poolN-M`.
  ThreadFactory thread_factory = nullptr;
  RejectionHandler on_rejection = rejection::abort;

  /// Runs on the worker before each task. If it throws, the task and after_execute are skipped.
  std::function<void(const Task&)> before_execute = nullptr;
  /// Runs on the worker after each task, with what the task threw, if anything.
  std::function<void(const Task&, std::exception_ptr)> after_execute = nullptr;
  /// Runs on a worker that has run a task and finds no next one, before it sleeps or leaves: the
  /// place to flush what its tasks have batched. It must not throw.
  std::function<void()> on_idle = nullptr;
  /// Runs when a thread could not be created, and must not throw or use the pool. With it, a pool
  /// that has no worker queues tasks instead of rejecting them, so it must see to it that
  /// `reconfigure({})` is called later, which tries again.
  std::function<void()> on_thread_shortage = nullptr;
  /// Gets what a task or a hook threw, and must not throw. The default writes a line to stderr.
  std::function<void(std::exception_ptr)> on_uncaught = nullptr;
  /// Runs once, after the last worker has left and before await_termination() returns.
  std::function<void()> terminated = nullptr;
};

}  // namespace poold
