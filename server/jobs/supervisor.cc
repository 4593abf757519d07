#include "server/jobs/supervisor.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/enum_names.h"
#include "server/jobs/invocation.h"
#include "server/jobs/pool.h"
#include "server/jobs/retry_policy.h"

namespace poold {
namespace {

// Past this, workers wait for the writer, or their results could pile up in memory.
constexpr std::size_t kMostUnrecordedBytes = 16 * kMiB;

// Jobs that take less are worth keeping the turn for, since many can then share its commit.
constexpr Duration kBrief = std::chrono::microseconds(200);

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
  if (ledger_.is_shared()) return {};  // See may_start_within_turn().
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

void Supervisor::request_stop(const Run& run, v1::JobState state, std::string why) {
  writer_.post([this, run, state, why = std::move(why)] {
    if (!run.is_fenced_off()) stop(run.job, state, why);
  });
}

// One sync serves this outcome and the worker's next start. If it has none, it calls flush().
void Supervisor::report(const Run& run, Ending ending) {
  writer_.post_quietly([this, run, ending = std::move(ending)] { finish(run, ending); });
}

void Supervisor::report(const Run& run, CallEnding ending, bool was_hasty) {
  if (const std::size_t bulk = bulk_of(ending); bulk > 0) unrecorded_bytes_ += bulk;
  Task step = [this, run, ending = std::move(ending)]() mutable { finish(run, ending); };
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

Result<> Supervisor::make_ready(Job& job) {
  return attempt([&] {
    ledger_.check_store().value();
    disk_.check().value();
    if (ledger_.is_shared()) job.pool->take_back(job);  // It may have been queued again meanwhile.
    if (job.absent_input_bytes == 0) return;
    job.input = store_.load(job.id(), Store::Detail::kEverything).input;
    job.absent_input_bytes = 0;
  });
}

// No other node can start it while this one has the turn. The claim is open only on the node that
// accepted it, so a job that crashes daemons still has its further starts counted.
bool Supervisor::may_start_within_turn(const Job& job) const {
  return ledger_.is_shared() && job.claim == Claim::kOpen && job.pool->config()->is_idempotent();
}

void Supervisor::start(JobPtr job, std::promise<std::optional<Clearance>> answer) {
  // The idle workers of all nodes reach for the same jobs.
  while (job && !is_due(job))
    job = ledger_.is_shared() && starting_ ? job->pool->take_instead_of(*job) : nullptr;
  if (!job || !can_run(job)) {
    answer.set_value({});
    return;
  }
  // If the answer to its first commit were lost, it would be found running though it never ran.
  const bool is_too_new = ledger_.is_shared() && !job->stored;
  if (is_too_new || !make_ready(*job)) {
    writer_.post_at(
        deadline_after(std::chrono::milliseconds(is_too_new ? 0 : 100)),
        [this, job, answer = std::move(answer)]() mutable { start(job, std::move(answer)); });
    return;
  }
  const bool is_hasty = may_start_within_turn(*job);
  job->is_at_work = is_hasty;
  job->stop = {};
  begin(job, Time::clock::now());
  Clearance clearance{.run = {.job = job, .attempt = job->status.attempts(), .fence = job->fence},
                      .pool = job->pool->config(),
                      .output = job->is_call ? nullptr : ledger_.herald().output_of(*job),
                      .stop = job->stop.get_token()};
  if (is_hasty) {
    if (job->pool->tally().run_times().mean().value_or(kBrief) < kBrief) writer_.prolong_turn();
    answer.set_value(std::move(clearance));
    return;
  }
  ledger_.on_commit([clearance = std::move(clearance), answer = std::move(answer)]() mutable {
    const bool stands = !clearance.run.job->withdrawn && !clearance.run.is_fenced_off();
    if (stands) clearance.run.job->is_at_work = true;
    answer.set_value(stands ? std::optional(std::move(clearance)) : std::nullopt);
  });
}

// A command's worker watches its time. A call's worker may be inside the handler.
void Supervisor::begin(const JobPtr& job, Time when) {
  job->claim = Claim::kWriter;  // So only a first attempt is ever hasty.
  job->runs_here = true;
  if (ledger_.is_shared()) job->status.set_node(ledger_.node());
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

bool Supervisor::disregards(const Run& run) const {
  if (!run.is_fenced_off()) return false;
  spdlog::warn("job {} has ended here after another node had settled that attempt", run.job->id());
  Output::remove_files(files().stem(run.job->id(), run.attempt));
  return true;
}

void Supervisor::finish(const Run& run, const Ending& ending) {
  if (disregards(run)) return;
  const JobPtr& job = run.job;
  v1::Job& status = job->status;
  if (ending.exit_code) status.set_exit_code(*ending.exit_code);
  status.set_signal(ending.signal);
  *status.mutable_cpu_time() = to_proto(ending.cpu_time);
  status.set_peak_memory_bytes(ending.peak_memory_bytes);
  set_output_sizes(status, {job->output->size(kStdout), job->output->size(kStderr)});
  job->small_output = std::make_unique<SmallOutput>(
      SmallOutput{job->output->small_data(kStdout), job->output->small_data(kStderr)});
  add_error(status, ending.error);
  const v1::JobState state = final_state(status, ending.exit_code == 0 && ending.error.empty());
  log_failure(status, state);
  conclude(job, state, Time::clock::now());
}

void Supervisor::finish(const Run& run, CallEnding& ending) {
  if (const std::size_t bulk = bulk_of(ending); bulk > 0) unrecorded_bytes_ -= bulk;
  if (disregards(run)) return;
  const JobPtr& job = run.job;
  job->output = nullptr;  // Those who follow it get another, with the outcome.
  v1::Job& status = job->status;
  const bool was_stopped = is_stopping(status);
  if (was_stopped) {
    Output::remove_files(files().stem(job->id(), run.attempt));
    set_output_sizes(status, {});
  } else {
    set_output_sizes(status, ending.sizes);
    job->small_output = std::make_unique<SmallOutput>(std::move(ending.output));
    add_error(status, ending.error);
  }
  const v1::JobState state = final_state(status, ending.has_result);
  if (was_stopped || !ending.error_is_the_handlers)
    log_failure(status, state);  // That may quote the payload.
  conclude(job, state, ending.time);
}

// The attempt has ended in `state`, and so has the job, unless it gets another.
void Supervisor::conclude(const JobPtr& job, v1::JobState state, Time when) {
  const std::optional<Duration> pause = pause_before_retry(*job, state, job->pool->config().get());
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
  if (job->runs_here) ledger_.on_commit([stop = job->stop] { stop.request_stop(); });
}

void Supervisor::cancel(const JobPtr& job, std::string why) {
  if (job->state() == v1::JOB_STATE_SCHEDULED || holds_back(job)) {
    ledger_.end_waiting(job, v1::JOB_STATE_CANCELLED, std::move(why));
  } else {
    stop(job, v1::JOB_STATE_CANCELLED, std::move(why));
  }
}

void Supervisor::settle_orphans(const std::function<bool(const std::string& node)>& is_dead) {
  std::vector<JobPtr> orphans = ledger_.running();
  std::erase_if(orphans, [&](const JobPtr& job) {
    return job->runs_here || (job->status.node() != ledger_.node() && !is_dead(job->status.node()));
  });
  std::ranges::sort(orphans, {}, &Job::id);
  for (const JobPtr& job : orphans) settle_orphan(job);
  if (!orphans.empty()) spdlog::warn("{} jobs were running when their daemon died", orphans.size());
}

void Supervisor::settle_orphan(const JobPtr& job) {
  v1::Job& status = job->status;
  const std::filesystem::path stem = files().stem(job->id(), status.attempts());
  if (job->is_call) Output::remove_files(stem);
  // A shared store has as much as the status says.
  if (job->is_call || !ledger_.is_shared()) set_output_sizes(status, Output::sizes_on_disk(stem));
  const std::string cause = status.node() == ledger_.node()
                                ? "the daemon died while it ran"
                                : "its node lost its lease while it ran";
  add_error(status, job->is_call ? cause : cause + ", and its last output may be missing");
  job->output = nullptr;
  conclude(job, is_stopping(status) ? status.stopping_as() : v1::JOB_STATE_LOST,
           Time::clock::now());
}

}  // namespace poold
