#include "server/jobs/job_queue.h"

namespace poold {

bool JobQueue::has_room_for(const Task& task) const {
  return bytes_.total_with(*job_of(task)) <= byte_limit_;
}

Ticket JobQueue::push(Task&& task) {
  Job& job = *job_of(task);
  bytes_.add(job);
  if (const Ticket former = job.ticket; former != Ticket::kNone) {
    tasks_.restore(former, std::move(task));
    return former;
  }
  return job.ticket = tasks_.push(std::move(task));
}

Task JobQueue::uncount(Task task) {
  if (task) bytes_.remove(*job_of(task));
  return task;
}

}  // namespace poold
