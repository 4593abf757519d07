#include "server/jobs/job_queue.h"

namespace poold {
namespace {

std::uint64_t environment_bytes(const Job& job) {
  return job.environment ? job.environment->block().size() : 0;
}

}  // namespace

bool JobQueue::could_hold(const Job& job) const {
  return job.bytes + environment_bytes(job) <= byte_limit_;
}

std::uint64_t JobQueue::extra_bytes(const Job& job) const {
  return job.bytes + (sharers_.contains(job.environment.get()) ? 0 : environment_bytes(job));
}

bool JobQueue::has_room_for(const Task& task) const {
  return bytes_ + extra_bytes(*job_of(task)) <= byte_limit_;
}

Ticket JobQueue::push(Task&& task) {
  Job& job = *job_of(task);
  bytes_ += extra_bytes(job);
  ++sharers_[job.environment.get()];
  if (const Ticket former = job.ticket; former != Ticket::kNone) {
    tasks_.restore(former, std::move(task));
    return former;
  }
  return job.ticket = tasks_.push(std::move(task));
}

Task JobQueue::uncount(Task task) {
  if (!task) return task;
  const Job& job = *job_of(task);
  if (const auto shared = sharers_.find(job.environment.get()); --shared->second == 0) {
    sharers_.erase(shared);
  }
  bytes_ -= extra_bytes(job);
  return task;
}

}  // namespace poold
