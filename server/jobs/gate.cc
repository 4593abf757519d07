#include "server/jobs/gate.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <utility>

#include "base/text.h"

namespace poold {
namespace {

void require_same(const StoredJob& known, const Job& resent) {
  const char* difference = nullptr;
  if (known.environment != resent.environment) difference = "environment";
  if (known.input != resent.input) difference = "stdin";
  if (!google::protobuf::util::MessageDifferencer::Equals(known.spec(), resent.spec())) {
    difference = "command, directory or options";
  }
  if (difference == nullptr) return;
  const std::uint64_t id = known.status.id();
  throw Failure(make_error(
      v1::ERROR_REASON_KEY_CONFLICT,
      fmt::format("the key {} belongs to {}, which differs from this one in its {}",
                  in_quotes(resent.key),
                  id == 0 ? "a job that waits for room" : fmt::format("job {}", id), difference)));
}

void require_none_expired_within(Duration time, const History& history) {
  const std::int64_t since =
      timestamp_now().seconds() - std::chrono::ceil<std::chrono::seconds>(time).count();
  if (history.expired_until < since) return;
  throw Failure(make_error(
      v1::ERROR_REASON_OUTCOME_UNKNOWN,
      "the job may have run and expired while the connection was lost, so it was not run again"));
}

}  // namespace

void Gate::admit(const Submission& submission) {
  const JobPtr& job = submission.job;
  try {
    if (answer_known_key(submission)) return;
    if (closed_) throw Failure(*closed_);
    job->pool = &pools_.configured(job->pool_name);
    disk_.check().value();
  } catch (const Failure& failure) {
    submission.subscription.refuse(failure.error());
    return;
  }
  ledger_.reserve_key(job);
  ledger_.subscribe(job, submission.subscription);
  offer(submission, submission.wait_for_room);
}

bool Gate::answer_known_key(const Submission& submission) {
  const Job& job = *submission.job;
  const std::string& key = job.key;
  if (key.empty()) return false;
  if (const JobPtr unstored = ledger_.find_key(job)) {
    require_same(*unstored, job);
    ledger_.subscribe(unstored, submission.subscription);
    return true;
  }
  const std::optional<std::uint64_t> id = store_.find_key(job.caller, key);
  if (!id) {
    if (submission.first_sent_ago)
      require_none_expired_within(*submission.first_sent_ago, store_.history());
    return false;
  }
  require_same(store_.load(*id, Store::Detail::kEverything), job);
  ledger_.subscribe(*id, submission.subscription);
  return true;
}

void Gate::offer(const Submission& submission, bool wait_for_room) {
  const JobPtr& job = submission.job;
  const bool may_wait = submission.has_flow_control || waiting_room_.can_hold(*job);
  if (wait_for_room && may_wait && waiting_room_.enter(job)) return;
  Admission admission = job->pool->executor().try_execute(job->pool->task_for(job));
  if (admission) {
    waiting_room_.seat(job);
  } else if (wait_for_room) {
    ledger_.withdraw(job, job->pool->saturation(*job));
  } else {
    reject(submission, std::move(admission.refused));
  }
}

// The rejection handler.
void Gate::reject(const Submission& submission, Task task) {
  const JobPtr& job = submission.job;
  switch (job->pool->settings().rejection()) {
    case v1::REJECTION_POLICY_CALLER_RUNS:
      // A remote caller has no thread to lend, so it pays in time.
      job->subscriptions.front().awaits_outcome = true;
      offer(submission, true);
      break;
    case v1::REJECTION_POLICY_DISCARD_OLDEST:
      if (job->pool->queue().could_hold(*job)) {
        displace_oldest(job, std::move(task));
        break;
      }
      [[fallthrough]];
    case v1::REJECTION_POLICY_DISCARD:
      ledger_.accept(job);
      discard(job, "its pool was saturated");
      break;
    default: ledger_.withdraw(job, job->pool->saturation(*job));
  }
}

void Gate::displace_oldest(const JobPtr& job, Task task) {
  Pool& pool = *job->pool;
  std::vector<Task> evicted;
  const bool queued = static_cast<bool>(pool.executor().displace_oldest(std::move(task), evicted));
  for (const Task& oldest : evicted) {
    const JobPtr& victim = job_of(oldest);
    waiting_room_.seat(victim);
    discard(victim, "a newer job took its place in the queue");
    ledger_.on_commit([] {},
                      [this, victim](const Error&) {
                        if (victim->withdrawn) return;
                        ledger_.move(victim, v1::JOB_STATE_QUEUED);
                        // If the pool has stopped, the job stays queued for the next start.
                        std::ignore =
                            victim->pool->executor().requeue(victim->pool->task_for(victim));
                      });
  }
  ledger_.accept(job);
  if (!queued) discard(job, "its pool was saturated, and had no older job to give up");
}

void Gate::discard(const JobPtr& job, const char* why) {
  ledger_.move(job, v1::JOB_STATE_DISCARDED);
  job->status.set_error(why);
}

void Gate::close(const Error& why) {
  closed_ = why;
  waiting_room_.withdraw_all(nullptr, why);
}

}  // namespace poold
