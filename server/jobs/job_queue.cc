#include "server/jobs/job_queue.h"

namespace poold {

bool JobQueue::has_room_for(const Task& task) const {
  return bytes_.total_with(*job_of(task)) <= byte_limit_;
}

Ticket JobQueue::push(Task&& task) {
  const Job& job = *job_of(task);
  bytes_.add(job);
  tasks_.restore(job.ticket, std::move(task));
  return job.ticket;
}

Task JobQueue::uncount(Task task) {
  if (task) bytes_.remove(*job_of(task));
  return task;
}

}  // namespace poold
