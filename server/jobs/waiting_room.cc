#include "server/jobs/waiting_room.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "server/jobs/known_keys.h"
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
  lines_[job->pool].emplace(job->wait, Waiter{job, ledger_.is_shared() ? store_.last_id() : 0});
  bytes_.add(*job);
  return true;
}

void WaitingRoom::seat(const JobPtr& job) {
  // A pool admits in order, and admits a newcomer only when nobody is waiting.
  while (job->id() == 0 && !job->withdrawn) {
    const Line& line = lines_[job->pool];
    if (line.empty()) return ledger_.accept(job);
    const Waiter ahead = line.begin()->second;
    if (yields_key(ahead)) continue;
    leave(*ahead.job);
    ledger_.accept(ahead.job);
  }
}

// Only this node has known of its key while it waited.
bool WaitingRoom::yields_key(const Waiter& waiter) {
  const JobPtr& job = waiter.job;
  if (!ledger_.is_shared() || job->key().empty()) return false;
  Result<std::uint64_t> holder =
      attempt([&] { return store_.find_key(job->caller, job->key()).value_or(0); });
  if (holder && holder.value() <= waiter.last_id) return false;
  const std::vector<Subscription> subscriptions = std::exchange(job->subscriptions, {});
  withdraw(job, {});
  for (const Subscription& subscription : subscriptions) {
    subscription.subscriber->jobs.erase(job.get());
    const Result<> answered = attempt([&] {
      if (!job->resumes)
        require_same(store_.load(holder.value(), Store::Detail::kEverything), *job);
      ledger_.subscribe(holder.value(), subscription);
    });
    if (!answered) subscription.refuse(answered.error());
  }
  return true;
}

// One that yields its key makes room for the next.
void WaitingRoom::seat_admitted() {
  while (true) {
    std::vector<JobPtr> admitted;
    {
      const MutexLock lock(mutex_);
      admitted.swap(admitted_);
    }
    for (const JobPtr& job : admitted) seat(job);
    if (std::ranges::none_of(admitted, [](const JobPtr& job) { return job->withdrawn; })) return;
  }
}

void WaitingRoom::withdraw(const JobPtr& job, const Error& why) {
  ledger_.withdraw(job, why);
  leave(*job);
}

void WaitingRoom::withdraw_all(const Pool* pool, const Error& why) {
  for (auto& [owner, line] : lines_) {
    // From the back, or each withdrawal would offer its place to the next.
    while ((pool == nullptr || pool == owner) && !line.empty()) {
      withdraw(JobPtr(line.rbegin()->second.job), why);
    }
  }
}

void WaitingRoom::leave(Job& job) {
  bytes_.remove(job);
  lines_[job.pool].erase(std::exchange(job.wait, WaitId::kNone));
}

}  // namespace poold
