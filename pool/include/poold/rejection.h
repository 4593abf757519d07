#pragma once

#include <functional>
#include <stdexcept>

#include "poold/task.h"
#include "poold/task_queue.h"

namespace poold {

class ThreadPoolExecutor;

/// Decides what becomes of a task that the pool cannot take. It runs on the submitter's thread
/// with no lock held. It returns the task's ticket if it queued the task in `pool` after all, else
/// `{}`.
using RejectionHandler = std::function<Ticket(Task task, ThreadPoolExecutor& pool)>;

class RejectedError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace rejection {

/// Throws RejectedError. The default.
Ticket abort(Task task, ThreadPoolExecutor& pool);
/// Runs the task on the submitter's thread, unless the pool is shut down.
Ticket caller_runs(Task task, ThreadPoolExecutor& pool);
/// Drops the task.
Ticket discard(Task task, ThreadPoolExecutor& pool);
/// Drops the task that has waited longest to make room. Drops the new one if that cannot help.
Ticket discard_oldest(Task task, ThreadPoolExecutor& pool);

}  // namespace rejection
}  // namespace poold
