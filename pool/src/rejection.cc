#include "poold/rejection.h"

#include <string>
#include <utility>
#include <vector>

#include "poold/thread_pool_executor.h"

namespace poold::rejection {

Ticket abort(Task /*task*/, ThreadPoolExecutor& pool) {
  const Statistics now = pool.statistics();
  if (now.run_state != RunState::kRunning) throw RejectedError("the pool is shut down");
  throw RejectedError("the pool cannot take the task: it has " + std::to_string(now.pool_size) +
                      " workers and " + std::to_string(now.queue_size) + " queued tasks");
}

Ticket caller_runs(Task task, ThreadPoolExecutor& pool) {
  if (!pool.is_shutdown()) task();
  return {};
}

Ticket discard(Task /*task*/, ThreadPoolExecutor& /*pool*/) { return {}; }

Ticket discard_oldest(Task task, ThreadPoolExecutor& pool) {
  std::vector<Task> evicted;
  return pool.displace_oldest(std::move(task), evicted).ticket;
}

}  // namespace poold::rejection
