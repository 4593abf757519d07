#include "server/jobs/supervisor.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/enum_names.h"
#include "server/jobs/invocation.h"
#include "server/jobs/pool.h"

namespace poold {

void Supervisor::run(const JobPtr& job, const TaskContext& context) {
  thread_local CommandRunner runner(launcher_);  // Its shim lives as long as this worker.
  const auto lease = runner.prepare(context.stop_token(), [this] { writer_.wake(); });
  if (!lease) return;  // The daemon is stopping, and the job stays queued.

  std::promise<std::optional<Clearance>> answer;
  std::future<std::optional<Clearance>> answered = answer.get_future();
  writer_.post_and_help(
      [this, job, answer = std::move(answer)]() mutable { start(job, std::move(answer)); });
  const std::optional<Clearance> clearance = answered.get();
  if (!clearance) return;

  Ending ending = runner.run(
      invocation_of(*job, clearance->attempt, *clearance->pool, account_), *clearance->output,
      clearance->stop, [&](v1::JobState state, std::string why) {
        writer_.post([this, job, state, why = std::move(why)] { stop(job, state, why); });
      });

  context.mark_finishing();
  // One sync serves this outcome and the worker's next start. If it has none, on_idle wakes it.
  writer_.post_quietly([this, job, ending = std::move(ending)] { finish(job, ending); });
}

void Supervisor::start(const JobPtr& job, std::promise<std::optional<Clearance>> answer) {
  waiting_room_.seat(job);
  Pool& pool = *job->pool;
  const bool due = starting_ && !job->withdrawn && job->state() == v1::JOB_STATE_QUEUED;
  if (!due || !pool.config()) {
    // The pool has just left the config file, so its executor is paused and will keep the job.
    if (due) std::ignore = pool.executor().requeue(pool.task_for(job));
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
  ledger_.move(job, v1::JOB_STATE_RUNNING);
  Clearance clearance{.attempt = job->status.attempts(),
                      .pool = pool.config(),
                      .output = ledger_.output_of(*job),
                      .stop = job->stop.get_token()};
  ledger_.on_commit([job, clearance = std::move(clearance), answer = std::move(answer)]() mutable {
    answer.set_value(job->withdrawn ? std::nullopt : std::optional(std::move(clearance)));
  });
}

void Supervisor::finish(const JobPtr& job, const Ending& ending) {
  v1::Job& status = job->status;
  if (ending.exit_code) status.set_exit_code(*ending.exit_code);
  status.set_signal(ending.signal);
  *status.mutable_cpu_time() = to_proto(ending.cpu_time);
  status.set_peak_memory_bytes(ending.peak_memory_bytes);
  status.set_stdout_bytes(job->output->size(kStdout));
  status.set_stderr_bytes(job->output->size(kStderr));

  v1::JobState state = status.stopping_as();
  if (state == v1::JOB_STATE_UNSPECIFIED) {
    const bool succeeded = ending.exit_code == 0 && ending.error.empty();
    state = succeeded ? v1::JOB_STATE_SUCCEEDED : v1::JOB_STATE_FAILED;
  }
  if (!ending.error.empty() && ending.error != status.error()) {
    status.set_error(status.error().empty() ? ending.error : status.error() + "; " + ending.error);
  }
  ledger_.move(job, state);
  if (state != v1::JOB_STATE_SUCCEEDED && state != v1::JOB_STATE_CANCELLED &&
      !status.error().empty()) {
    spdlog::info("job {} {}: {}", job->id(), name_of(state), status.error());
  }
}

void Supervisor::stop(const JobPtr& job, v1::JobState state, std::string why) {
  if (job->state() != v1::JOB_STATE_RUNNING) return;
  if (job->status.stopping_as() != v1::JOB_STATE_UNSPECIFIED) return;
  job->status.set_stopping_as(state);
  job->status.set_error(std::move(why));
  ledger_.touch(job);
  ledger_.on_commit([job] { job->stop.request_stop(); });
}

void Supervisor::cancel(const JobPtr& job, std::string why) {
  if (job->state() != v1::JOB_STATE_QUEUED) {
    stop(job, v1::JOB_STATE_CANCELLED, std::move(why));
    return;
  }
  job->pool->take_back(*job);
  job->status.set_error(std::move(why));
  ledger_.move(job, v1::JOB_STATE_CANCELLED);
}

void Supervisor::settle_orphan(const JobPtr& job) {
  v1::Job& status = job->status;
  const auto sizes = Output::sizes_on_disk(ledger_.output_stem(status));
  status.set_stdout_bytes(sizes[kStdout]);
  status.set_stderr_bytes(sizes[kStderr]);
  const bool was_stopping = status.stopping_as() != v1::JOB_STATE_UNSPECIFIED;
  status.set_error((was_stopping ? status.error() + "; " : "") +
                   "the daemon died while it ran, and its last output may be missing");
  ledger_.move(job, was_stopping ? status.stopping_as() : v1::JOB_STATE_LOST);
}

}  // namespace poold
