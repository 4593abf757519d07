#include "server/jobs/gate.h"

#include <fmt/core.h>

#include <utility>

#include "server/jobs/known_keys.h"

namespace poold {
namespace {

void require_within_ceilings(const Job& job, const PoolConfig& pool) {
  const auto require = [](auto wanted, auto ceiling, const char* name, auto show) {
    if (ceiling == decltype(ceiling)() || wanted <= ceiling) return;
    throw Failure(
        make_error(v1::ERROR_REASON_NOT_ALLOWED,
                   fmt::format("only the role admin may ask for more than the pool's {} of {}",
                               name, show(ceiling))));
  };
  require(job.timeout(), pool.timeout.value_or(Duration::zero()), "timeout", format_duration);
  if (!job.has_limits) return;
  const v1::Limits wanted = job.spec().limits();
  require(wanted.memory_bytes(), pool.limits.memory_bytes(), "memory", format_size);
  require(wanted.cpus(), pool.limits.cpus(), "cpus", std::identity());
  require(wanted.processes(), pool.limits.processes(), "processes", std::identity());
}

// Whether a retry is of a command is not known until it has been filled in.
void require_role(const Job& job, const Caller& caller) {
  const bool may_be_call = job.is_call || job.is_blank_retry;
  if (const v1::Role needed = may_be_call ? v1::ROLE_CALL : v1::ROLE_RUN; caller.role < needed)
    throw Failure(
        role_needed(may_be_call ? "calling a handler" : "running a command", needed, caller));
}

}  // namespace

void Gate::admit(Submission submission) {
  const JobPtr& job = submission.job;
  bool is_scheduled = false;
  try {
    const Caller& caller = submission.subscription.subscriber->caller;
    require_role(*job, caller);
    ledger_.check_store().value();
    if (answer_known_key(submission, store_, ledger_)) return;
    is_scheduled = check(job, caller);
  } catch (const Failure& failure) {
    submission.subscription.refuse(failure.error());
    return;
  }
  ledger_.reserve_key(job);
  ledger_.herald().subscribe(*job, std::move(submission.subscription));
  if (is_scheduled) {
    ledger_.accept(job, v1::JOB_STATE_SCHEDULED);
  } else {
    job->pool->line_up(*job);
    offer(job, submission.wait_for_room);
  }
}

// Throws Failure unless the job may be offered to its pool. True if it is to be scheduled instead.
bool Gate::check(const JobPtr& job, const Caller& caller) {
  if (job->is_blank_retry) {
    retries_.fill_in(job, caller);
    require_role(*job, caller);
  }
  if (closed_) throw Failure(*closed_);
  Pool& pool = pools_.configured(std::string(job->pool_name()), job->is_call);
  if (!caller.is_admin()) require_within_ceilings(*job, *pool.config());
  pool.can_run(*job).value();
  disk_.check().value();
  const bool is_scheduled = job->has_schedule && timetable_.plan(*job);
  if (is_scheduled) pool.can_schedule(*job).value();
  job->pool = &pool;
  return is_scheduled;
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
    if (victim->withdrawn) continue;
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
