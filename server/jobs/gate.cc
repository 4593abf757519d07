#include "server/jobs/gate.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace poold {
namespace {

// The name of a variable that the two do not have alike.
std::string first_difference(const StoredJob& one, const StoredJob& other) {
  const auto variables_in = [](const StoredJob& job) {
    return job.environment ? job.environment->variables() : std::vector<Environment::Variable>();
  };
  std::vector<Environment::Variable> different;
  std::ranges::set_symmetric_difference(variables_in(one), variables_in(other),
                                        std::back_inserter(different));
  return std::string(different.front().first);
}

void require_same(const StoredJob& known, const Job& resent) {
  std::string difference;
  if (known.environment != resent.environment) {
    difference = "environment, at " + in_quotes(first_difference(known, resent));
  }
  if (known.input != resent.input) difference = resent.is_call ? "payload" : "stdin";
  if (!google::protobuf::util::MessageDifferencer::Equals(known.spec(), resent.spec())) {
    difference = "command, directory or options";
  }
  if (difference.empty()) return;
  const std::uint64_t id = known.status.id();
  throw Failure(make_error(
      v1::ERROR_REASON_KEY_CONFLICT,
      fmt::format("the key {} belongs to {}, which differs from this one in its {}",
                  in_quotes(resent.key),
                  id == 0 ? "a job that waits for room" : fmt::format("job {}", id), difference)));
}

void require_original_not_expired(const Submission& resent, const History& history) {
  if (history.highest_expired_id <= resent.last_heard_id) return;
  const Duration time = *resent.first_sent_ago;
  const std::int64_t since =
      timestamp_now().seconds() - std::chrono::ceil<std::chrono::seconds>(time).count();
  if (history.expired_until < since) return;
  throw Failure(make_error(
      v1::ERROR_REASON_OUTCOME_UNKNOWN,
      "the job may have run and expired while the connection was lost, so it was not run again"));
}

void require_within_ceilings(const Job& job, const PoolConfig& pool) {
  const auto require = [](auto wanted, auto ceiling, const char* name, const std::string& shown) {
    if (ceiling == decltype(ceiling)() || wanted <= ceiling) return;
    throw Failure(make_error(
        v1::ERROR_REASON_NOT_ALLOWED,
        fmt::format("only the role admin may ask for more than the pool's {} of {}", name, shown)));
  };
  if (job.timeout != Duration::zero() && pool.timeout) {
    require(job.timeout, *pool.timeout, "timeout", format_duration(*pool.timeout));
  }
  if (!job.has_limits) return;
  const v1::Limits wanted = job.spec().limits();
  const v1::Limits& most = pool.limits;
  require(wanted.memory_bytes(), most.memory_bytes(), "memory", format_size(most.memory_bytes()));
  require(wanted.cpus(), most.cpus(), "cpus", fmt::format("{}", most.cpus()));
  require(wanted.processes(), most.processes(), "processes", std::to_string(most.processes()));
}

}  // namespace

void Gate::admit(Submission submission) {
  const JobPtr& job = submission.job;
  const Caller& caller = submission.subscription.subscriber->caller;
  try {
    if (caller.role < (job->is_call ? v1::ROLE_CALL : v1::ROLE_RUN)) {
      throw Failure(role_needed(job->is_call ? "calling a handler" : "running a command",
                                job->is_call ? v1::ROLE_CALL : v1::ROLE_RUN, caller));
    }
    if (answer_known_key(submission)) return;
    if (closed_) throw Failure(*closed_);
    job->pool = &pools_.configured(job->pool_name, job->is_call);
    if (!caller.is_admin()) require_within_ceilings(*job, *job->pool->config());
    job->pool->can_run(*job).value();
    disk_.check().value();
  } catch (const Failure& failure) {
    submission.subscription.refuse(failure.error());
    return;
  }
  ledger_.reserve_key(job);
  ledger_.herald().subscribe(*job, std::move(submission.subscription));
  offer(job, submission.wait_for_room);
}

bool Gate::answer_known_key(const Submission& submission) {
  const Job& job = *submission.job;
  const std::string& key = job.key;
  if (key.empty()) return false;
  if (const JobPtr unstored = ledger_.find_key(submission.job)) {
    require_same(*unstored, job);
    ledger_.herald().subscribe(*unstored, submission.subscription);
    return true;
  }
  const std::optional<std::uint64_t> id = store_.find_key(job.caller, key);
  if (!id) {
    if (submission.first_sent_ago) require_original_not_expired(submission, store_.history());
    return false;
  }
  require_same(store_.load(*id, Store::Detail::kEverything), job);
  ledger_.subscribe(*id, submission.subscription);
  return true;
}

void Gate::offer(const JobPtr& job, bool wait_for_room) {
  if (wait_for_room && waiting_room_.can_hold(*job) && waiting_room_.enter(job)) return;
  Admission admission = job->pool->executor().try_execute(Pool::task_for(job));
  if (admission) {
    waiting_room_.seat(job);
  } else if (wait_for_room) {
    ledger_.withdraw(job, job->pool->saturation(*job));
  } else {
    reject(job, std::move(admission.refused));
  }
}

// The rejection handler.
void Gate::reject(const JobPtr& job, Task task) {
  switch (job->pool->settings().rejection()) {
    case v1::REJECTION_POLICY_CALLER_RUNS:
      // A remote caller has no thread to lend, so it pays in time.
      job->subscriptions.front().awaits_outcome = true;
      offer(job, true);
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
                        victim->pool->requeue(victim);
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
