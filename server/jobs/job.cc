#include "server/jobs/job.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "base/spec_rules.h"
#include "base/units.h"

namespace poold {
namespace {

using enum v1::JobState;

bool is_legal(v1::JobState from, v1::JobState to) {
  const bool is_new = from == JOB_STATE_UNSPECIFIED;
  const bool waits = from == JOB_STATE_QUEUED || from == JOB_STATE_SCHEDULED;
  switch (to) {
    case JOB_STATE_SCHEDULED: return is_new || from == JOB_STATE_RUNNING;
    // An eviction is taken back if the commit that was to record it fails.
    case JOB_STATE_QUEUED:
      return is_new || from == JOB_STATE_SCHEDULED || from == JOB_STATE_DISCARDED;
    case JOB_STATE_RUNNING:
    case JOB_STATE_DISCARDED: return from == JOB_STATE_QUEUED;
    case JOB_STATE_DRAINED: return waits;
    case JOB_STATE_CANCELLED: return waits || from == JOB_STATE_RUNNING;
    case JOB_STATE_TIMED_OUT: return from == JOB_STATE_QUEUED || from == JOB_STATE_RUNNING;
    case JOB_STATE_SUCCEEDED:
    case JOB_STATE_FAILED:
    case JOB_STATE_LOST: return from == JOB_STATE_RUNNING;
    default: return false;
  }
}

// Out of their range, they could not be printed as JSON.
void normalize_durations(v1::JobSpec& spec) {
  const auto normalize = [](google::protobuf::Duration* duration) {
    *duration = to_proto(from_proto(*duration));
  };
  if (spec.has_timeout()) normalize(spec.mutable_timeout());
  if (spec.has_queue_timeout()) normalize(spec.mutable_queue_timeout());
  if (spec.has_retry_delay()) normalize(spec.mutable_retry_delay());
  if (spec.has_delay()) normalize(spec.mutable_delay());
}

std::shared_ptr<const Environment> combine(const std::shared_ptr<const Environment>& base,
                                           VariableViews added) {
  if (added.empty()) return base;
  if (base) {
    const VariableViews inherited = base->variables();
    added.insert(added.begin(), inherited.begin(), inherited.end());
  }
  return Environment::intern(Environment::join(added));
}

}  // namespace

Result<SharedEnvironment> SharedEnvironment::of(
    const google::protobuf::Map<std::string, std::string>& env) {
  VariableViews variables(env.begin(), env.end());
  Result<std::size_t> bytes = check_variables(variables);
  if (!bytes) return bytes.error();
  return SharedEnvironment{.environment = combine(nullptr, std::move(variables)),
                           .checked_bytes = bytes.value()};
}

Result<JobPtr> make_job(v1::JobSpec&& spec, std::string caller, const SharedEnvironment& shared) {
  if (const Result<> checked = check_spec(spec, shared.checked_bytes); !checked)
    return checked.error();
  auto job = std::make_shared<Job>();
  job->caller = std::move(caller);
  if (spec.has_retry_of()) {
    job->set_spec(spec);
    job->status.set_retry_of(spec.retry_of());
    return job;
  }

  normalize_durations(spec);
  if (spec.has_handler()) spec.set_pool(spec.handler().name());
  if (spec.pool().empty()) spec.set_pool(std::string(kDefaultPool));
  job->input.swap(input_of(spec));
  if (!spec.has_handler()) {
    job->environment = combine(shared.environment, variables_of(spec));
    edit_command(spec, [](auto& command) { command.clear_env(); });
  }
  job->set_spec(spec);
  return job;
}

JobPtr as_job(StoredJob stored) {
  auto job = std::make_shared<Job>();
  static_cast<StoredJob&>(*job) = std::move(stored);
  job->set_id(job->status.id());
  return job;
}

void record_attempt(v1::Job& job, v1::JobState state, Time when) {
  v1::Attempt& attempt = *job.add_earlier_attempts();
  attempt.set_state(state);
  if (job.has_exit_code()) attempt.set_exit_code(job.exit_code());
  attempt.set_signal(job.signal());
  attempt.set_error(job.error());
  *attempt.mutable_start_time() = job.start_time();
  set_time(*attempt.mutable_finish_time(), when);
  attempt.set_stdout_bytes(job.stdout_bytes());
  attempt.set_stderr_bytes(job.stderr_bytes());
  attempt.set_node(job.node());

  job.clear_node();
  job.clear_exit_code();
  job.clear_signal();
  job.clear_cpu_time();
  job.clear_peak_memory_bytes();
  job.clear_stdout_bytes();
  job.clear_stderr_bytes();
}

void transition(v1::Job& job, v1::JobState to, Time when) {
  if (!is_legal(job.state(), to)) {
    throw std::logic_error(
        fmt::format("job {} cannot go from {} to {}", job.id(), name_of(job.state()), name_of(to)));
  }
  job.set_state(to);
  if (is_final(to)) {
    job.clear_stopping_as();
    set_time(*job.mutable_finish_time(), when);
  } else if (to == JOB_STATE_RUNNING) {
    job.set_attempts(job.attempts() + 1);
    set_time(*job.mutable_start_time(), when);
  } else {
    job.clear_error();
    job.clear_stopping_as();
    job.clear_start_time();
    job.clear_finish_time();
    if (!job.has_submit_time()) set_time(*job.mutable_submit_time(), when);
  }
}

}  // namespace poold
