#include "server/jobs/waiting_room.h"

#include <utility>

#include "base/limits.h"
#include "server/jobs/pool.h"

namespace poold {

bool WaitingRoom::can_hold(const Job& job) const {
  // With roughly what each takes besides, so that many small jobs are bounded too.
  return bytes_.total_with(job) + bytes_.count() * kKiB <= limits::kWaitingBytes;
}

bool WaitingRoom::enter(const JobPtr& job) {
  Task task = Pool::task_for(job);
  const Waiting waiting =
      job->pool->executor().execute_or_wait(std::move(task), [this, job](Admission admission) {
        // Only a shutdown ends a wait in refusal, and that has withdrawn the job already.
        if (!admission) return;
        const MutexLock lock(mutex_);
        if (admitted_.empty()) writer_.post_soon([] {});
        admitted_.push_back(job);
      });
  if (waiting.id == WaitId::kNone) {
    if (waiting.admission) seat(job);
    return static_cast<bool>(waiting.admission);
  }
  job->wait = waiting.id;
  lines_[job->pool].emplace(job->wait, job);
  bytes_.add(*job);
  return true;
}

void WaitingRoom::seat(const JobPtr& job) {
  if (job->id() != 0 || job->withdrawn) return;
  // A pool admits in order, and admits a newcomer only when nobody is waiting.
  for (Line& line = lines_[job->pool]; !line.empty() && job->id() == 0;) {
    const JobPtr ahead = line.begin()->second;
    leave(*ahead);
    ledger_.accept(ahead);
  }
  if (job->id() == 0) ledger_.accept(job);
}

void WaitingRoom::seat_admitted() {
  std::vector<JobPtr> admitted;
  {
    const MutexLock lock(mutex_);
    admitted.swap(admitted_);
  }
  for (const JobPtr& job : admitted) seat(job);
}

void WaitingRoom::withdraw(const JobPtr& job, const Error& why) {
  ledger_.withdraw(job, why);
  leave(*job);
}

void WaitingRoom::withdraw_all(const Pool* pool, const Error& why) {
  for (auto& [owner, line] : lines_) {
    // From the back, or each withdrawal would offer its place to the next.
    while ((pool == nullptr || pool == owner) && !line.empty()) {
      withdraw(JobPtr(line.rbegin()->second), why);
    }
  }
}

void WaitingRoom::leave(Job& job) {
  bytes_.remove(job);
  lines_[job.pool].erase(std::exchange(job.wait, WaitId::kNone));
}

}  // namespace poold
