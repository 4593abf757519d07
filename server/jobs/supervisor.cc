#include "server/jobs/supervisor.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/enum_names.h"
#include "server/jobs/invocation.h"
#include "server/jobs/pool.h"
#include "server/jobs/retry_policy.h"

namespace poold {
namespace {

// Past this, workers wait for the writer, or their results could pile up in memory.
constexpr std::size_t kMostUnrecordedBytes = 16 * kMiB;

std::size_t bulk_of(const CallEnding& ending) {
  const std::size_t bytes = ending.output[kStdout].size() + ending.output[kStderr].size();
  return bytes > kBulkyResultBytes ? bytes : 0;
}

void add_error(v1::Job& status, const std::string& error) {
  if (error.empty() || error == status.error()) return;
  status.set_error(status.error().empty() ? error : status.error() + "; " + error);
}

bool is_stopping(const v1::Job& status) {
  return status.stopping_as() != v1::JOB_STATE_UNSPECIFIED;
}

// The reason for stopping a job decides its state, however it ended.
v1::JobState final_state(const v1::Job& status, bool succeeded) {
  if (is_stopping(status)) return status.stopping_as();
  return succeeded ? v1::JOB_STATE_SUCCEEDED : v1::JOB_STATE_FAILED;
}

void log_failure(const v1::Job& status, v1::JobState state) {
  if (state == v1::JOB_STATE_CANCELLED || status.error().empty()) return;
  spdlog::info("job {} {}: {}", status.id(), name_of(state), status.error());
}

}  // namespace

std::optional<Clearance> Supervisor::clear(const JobPtr& job) {
  std::promise<std::optional<Clearance>> answer;
  std::future<std::optional<Clearance>> answered = answer.get_future();
  writer_.post_and_help(
      [this, job, answer = std::move(answer)]() mutable { start(job, std::move(answer)); });
  return answered.get();
}

std::optional<std::stop_token> Supervisor::clear_in_haste(const JobPtr& job) {
  if (job->claim == Claim::kUnstored) {
    writer_.wake();
    job->claim.wait(Claim::kUnstored);
  }
  if (job->claim != Claim::kOpen || !starting_ || job->pool->is_paused() || disk_.is_low() ||
      unrecorded_bytes_ > kMostUnrecordedBytes) {
    return {};
  }
  // The writer touches these only once it has lost the race, or this worker has asked it to.
  job->stop = {};
  job->claimed_at = Time::clock::now();
  std::stop_token stop = job->stop.get_token();
  if (Claim open = Claim::kOpen; !job->claim.compare_exchange_strong(open, Claim::kWorker))
    return {};
  writer_.post_soon([this, job] { holds_back(job); });
  return stop;
}

// It waits, or the worker could take the next job first.
void Supervisor::put_back(const JobPtr& job) {
  std::packaged_task step([this, job] {
    if (is_due(job) && can_run(job)) job->pool->put_back(job);
  });
  const std::future<void> done = step.get_future();
  writer_.post(std::move(step));
  done.wait();
}

void Supervisor::request_stop(const JobPtr& job, v1::JobState state, std::string why) {
  writer_.post([this, job, state, why = std::move(why)] { stop(job, state, why); });
}

// One sync serves this outcome and the worker's next start. If it has none, it calls flush().
void Supervisor::report(const JobPtr& job, Ending ending) {
  writer_.post_quietly([this, job, ending = std::move(ending)] { finish(job, ending); });
}

void Supervisor::report(const JobPtr& job, CallEnding ending, bool was_hasty) {
  if (const std::size_t bulk = bulk_of(ending); bulk > 0) unrecorded_bytes_ += bulk;
  Task step = [this, job, ending = std::move(ending)]() mutable { finish(job, ending); };
  if (was_hasty) {
    writer_.post_soon(std::move(step));
  } else {
    writer_.post_quietly(std::move(step));
  }
}

bool Supervisor::holds_back(const JobPtr& job) {
  if (job->state() != v1::JOB_STATE_QUEUED) return false;
  if (job->revoke_claim()) return true;
  std::ignore = disk_.check();  // For the workers to see.
  begin(job, job->claimed_at);
  return false;
}

bool Supervisor::is_due(const JobPtr& job) {
  waiting_room_.seat(job);
  return starting_ && !job->withdrawn && job->state() == v1::JOB_STATE_QUEUED;
}

// If it cannot, the job stays queued.
bool Supervisor::can_run(const JobPtr& job) {
  Pool& pool = *job->pool;
  if (pool.starts_none()) {
    pool.put_back(job);
    return false;
  }
  const Result<> possible = pool.can_run(*job);
  if (!possible) pool.set_aside(job, possible.error());
  return static_cast<bool>(possible);
}

void Supervisor::start(const JobPtr& job, std::promise<std::optional<Clearance>> answer) {
  if (!is_due(job) || !can_run(job)) {
    answer.set_value({});
    return;
  }
  if (!disk_.check()) {
    writer_.post_at(
        deadline_after(std::chrono::milliseconds(100)),
        [this, job, answer = std::move(answer)]() mutable { start(job, std::move(answer)); });
    return;
  }
  job->stop = {};
  begin(job, Time::clock::now());
  Clearance clearance{.attempt = job->status.attempts(),
                      .pool = job->pool->config(),
                      .output = job->is_call ? nullptr : ledger_.herald().output_of(*job),
                      .stop = job->stop.get_token()};
  ledger_.on_commit([job, clearance = std::move(clearance), answer = std::move(answer)]() mutable {
    answer.set_value(job->withdrawn ? std::nullopt : std::optional(std::move(clearance)));
  });
}

// A command's worker watches its time. A call's worker may be inside the handler.
void Supervisor::begin(const JobPtr& job, Time when) {
  job->claim = Claim::kWriter;  // So only a first attempt is ever hasty.
  ledger_.move(job, v1::JOB_STATE_RUNNING, when);
  if (!job->is_call || !job->pool->config()) return;
  if (const std::optional<Duration> timeout = timeout_of(*job, *job->pool->config())) {
    job->alarm = writer_.post_at(deadline_after(*timeout),
                                 [this, job, timeout, attempt = job->status.attempts()] {
                                   if (!job->withdrawn && job->status.attempts() == attempt)
                                     stop(job, v1::JOB_STATE_TIMED_OUT, ran_past(*timeout));
                                 });
  }
}

void Supervisor::finish(const JobPtr& job, const Ending& ending) {
  v1::Job& status = job->status;
  if (ending.exit_code) status.set_exit_code(*ending.exit_code);
  status.set_signal(ending.signal);
  *status.mutable_cpu_time() = to_proto(ending.cpu_time);
  status.set_peak_memory_bytes(ending.peak_memory_bytes);
  status.set_stdout_bytes(job->output->size(kStdout));
  status.set_stderr_bytes(job->output->size(kStderr));
  job->small_output = std::make_unique<SmallOutput>(
      SmallOutput{job->output->small_data(kStdout), job->output->small_data(kStderr)});
  add_error(status, ending.error);
  const v1::JobState state = final_state(status, ending.exit_code == 0 && ending.error.empty());
  log_failure(status, state);
  conclude(job, state, job->pool->config().get(), Time::clock::now());
}

void Supervisor::finish(const JobPtr& job, CallEnding& ending) {
  if (const std::size_t bulk = bulk_of(ending); bulk > 0) unrecorded_bytes_ -= bulk;
  job->output = nullptr;  // Those who follow it get another, with the outcome.
  v1::Job& status = job->status;
  const bool was_stopped = is_stopping(status);
  if (was_stopped) {
    Output::remove_files(files().stem(status));
  } else {
    status.set_stdout_bytes(ending.sizes[kStdout]);
    status.set_stderr_bytes(ending.sizes[kStderr]);
    job->small_output = std::make_unique<SmallOutput>(std::move(ending.output));
    add_error(status, ending.error);
  }
  const v1::JobState state = final_state(status, ending.has_result);
  if (was_stopped || !ending.error_is_the_handlers)
    log_failure(status, state);  // That may quote the payload.
  conclude(job, state, job->pool->config().get(), ending.time);
}

// The attempt has ended in `state`, and so has the job, unless it gets another.
void Supervisor::conclude(const JobPtr& job, v1::JobState state, const PoolConfig* pool,
                          Time when) {
  const std::optional<Duration> pause = pause_before_retry(*job, state, pool);
  if (!pause) {
    ledger_.move(job, state, when);
    return;
  }
  if (const auto output = std::move(job->small_output); output && *output != SmallOutput()) {
    ledger_.other_changes().earlier_outputs.push_back(
        {job->id(), job->status.attempts(), std::move(*output)});
  }
  record_attempt(job->status, state, when);
  set_time(*job->status.mutable_due_time(), when + *pause);
  ledger_.move(job, v1::JOB_STATE_SCHEDULED, when);
}

void Supervisor::stop(const JobPtr& job, v1::JobState state, std::string why) {
  if (holds_back(job) || job->state() != v1::JOB_STATE_RUNNING) return;
  // A job that is already being stopped for another reason must not be retried after a
  // cancellation.
  const bool prevents_retry =
      state == v1::JOB_STATE_CANCELLED && is_stopping(job->status) &&
      pause_before_retry(*job, job->status.stopping_as(), job->pool->config().get());
  if (is_stopping(job->status) && !prevents_retry) return;
  job->status.set_stopping_as(state);
  job->status.set_error(std::move(why));
  ledger_.touch(job);
  ledger_.on_commit([job] { job->stop.request_stop(); });
}

void Supervisor::cancel(const JobPtr& job, std::string why) {
  if (job->state() == v1::JOB_STATE_SCHEDULED || holds_back(job)) {
    ledger_.end_waiting(job, v1::JOB_STATE_CANCELLED, std::move(why));
  } else {
    stop(job, v1::JOB_STATE_CANCELLED, std::move(why));
  }
}

void Supervisor::settle_orphan(const JobPtr& job, const PoolConfig* pool) {
  v1::Job& status = job->status;
  if (job->is_call) Output::remove_files(files().stem(status));
  const auto sizes = Output::sizes_on_disk(files().stem(status));
  status.set_stdout_bytes(sizes[kStdout]);
  status.set_stderr_bytes(sizes[kStderr]);
  add_error(status, job->is_call
                        ? "the daemon died while it ran"
                        : "the daemon died while it ran, and its last output may be missing");
  conclude(job, is_stopping(status) ? status.stopping_as() : v1::JOB_STATE_LOST, pool,
           Time::clock::now());
}

}  // namespace poold
