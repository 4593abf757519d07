#include "server/jobs/ledger.h"

#include <ranges>
#include <utility>

#include "base/job_spec.h"
#include "server/jobs/pool.h"
#include "server/store/shared_store.h"

namespace poold {
namespace {

// A worker may be waiting for the job to be stored.
void settle_claim(Job& job, Claim claim) {
  if (job.claim != Claim::kUnstored) return;
  job.claim = claim;
  if (job.is_call) job.claim.notify_all();
}

}  // namespace

Ledger::Ledger(Store& store, Writer& writer, std::filesystem::path output_dir,
               std::function<void(const JobPtr&)> on_settled)
    : store_(store),
      writer_(writer),
      on_settled_(std::move(on_settled)),
      node_(store.shared() == nullptr ? "" : store.shared()->node()),
      files_(std::move(output_dir), store.shared()) {}

JobPtr Ledger::find(std::uint64_t id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : found->second;
}

JobPtr Ledger::find_key(const JobPtr& like) const {
  const auto found = keys_.find(like.get());
  return found == keys_.end() ? nullptr : (*found)->shared_from_this();
}

std::vector<JobPtr> Ledger::running() const {
  std::vector<JobPtr> jobs;
  jobs.reserve(running_.size());
  for (Job* const job : running_) jobs.push_back(job->shared_from_this());
  return jobs;
}

void Ledger::reserve_key(const JobPtr& job) {
  if (!job->key().empty()) keys_.insert(job.get());
}

void Ledger::accept(const JobPtr& job, v1::JobState state) {
  job->set_id(++last_id_);
  jobs_.emplace_hint(jobs_.end(), job->id(), job);
  move(job, state);
}

void Ledger::catch_up() {
  last_id_ = last_stored_id_ = store_.last_id();
  uptime_zero_ = std::min(uptime_zero_, Deadline::clock::now() - store_.history().uptime);
}

void Ledger::overwrite(const JobPtr& job, v1::Job status) {
  if (job->changed) std::erase(changed_, job);
  job->changed = false;
  leave_state(*job);
  job->status = std::move(status);
  job->claim = Claim::kWriter;
  enter_state(job, true);
  if (!job->changed) tell_of(job);  // Or else its queue timeout has passed.
}

void Ledger::adopt(const JobPtr& job) {
  job->stored = true;
  job->claim = Claim::kWriter;  // It may be what crashed the daemon, so its starts are counted.
  jobs_.emplace_hint(jobs_.end(), job->id(), job);
  enter_state(job, true);
}

void Ledger::withdraw(const JobPtr& job, const Error& why) {
  leave_state(*job);
  job->withdrawn = true;
  job->pool->take_back(*job);
  settle_claim(*job, Claim::kWriter);
  Herald::refuse(*job, why);
  keys_.erase(job.get());
  jobs_.erase(job->id());
}

void Ledger::move(const JobPtr& job, v1::JobState to, Time when) {
  leave_state(*job);
  transition(job->status, to, when);
  enter_state(job, false);
  touch(job);
}

void Ledger::end_waiting(const JobPtr& job, v1::JobState state, std::string why) {
  job->pool->take_back(*job);
  job->status.set_error(std::move(why));
  move(job, state);
}

void Ledger::leave_state(Job& job) {
  if (job.alarm != Writer::Timer()) writer_.cancel(std::exchange(job.alarm, {}));
  if (job.state() == v1::JOB_STATE_SCHEDULED) job.pool->scheduled().remove(job);
  if (job.state() == v1::JOB_STATE_RUNNING) running_.erase(&job);
}

void Ledger::enter_state(const JobPtr& job, bool is_recovered) {
  if (job->state() == v1::JOB_STATE_SCHEDULED) job->pool->scheduled().add(*job);
  if (job->state() == v1::JOB_STATE_RUNNING) running_.insert(job.get());
  if (job->state() != v1::JOB_STATE_QUEUED || !job->has_queue_timeout) return;

  // The time of day counts only for a job that was queued before the daemon started.
  const v1::Job& status = job->status;
  const Duration timeout = from_proto(job->spec().queue_timeout());
  const Duration waited = time_between(
      status.has_due_time() ? status.due_time() : status.submit_time(), timestamp_now());
  const auto time_out = [this, job, timeout] {
    if (job->withdrawn || job->state() != v1::JOB_STATE_QUEUED || !job->revoke_claim()) return;
    end_waiting(job, v1::JOB_STATE_TIMED_OUT,
                "it did not start within its queue timeout of " + format_duration(timeout));
  };
  if (is_recovered && waited >= timeout) {
    time_out();  // Before a worker can take it.
  } else {
    job->alarm = writer_.post_at(deadline_after(timeout - waited), time_out);
  }
}

void Ledger::touch(const JobPtr& job) {
  if (!job->changed) changed_.push_back(job);
  job->changed = true;
}

void Ledger::subscribe(std::uint64_t id, Subscription subscription) {
  check_store().value();
  if (const JobPtr job = find(id)) {
    herald_.subscribe(*job, std::move(subscription));
  } else {
    herald_.subscribe_to_finished(id, std::move(subscription));
  }
}

void Ledger::refuse_all(const Error& why) {
  for (const auto& [id, job] : jobs_) Herald::refuse(*job, why);
}

Result<> Ledger::check_store() const {
  if (!has_outage_) return {};
  const MutexLock lock(outage_mutex_);
  return outage_ ? Result<>(*outage_) : Result<>();
}

void Ledger::set_outage(std::optional<Error> outage) {
  const MutexLock lock(outage_mutex_);
  has_outage_ = outage.has_value();
  outage_ = std::move(outage);
}

void Ledger::on_commit(Task action) { on_commit(std::move(action), nullptr); }

void Ledger::on_commit(Task action, std::function<void(const Error&)> otherwise) {
  continuations_.push_back({std::move(action), std::move(otherwise)});
}

Result<> Ledger::commit() {
  other_changes_.jobs.clear();
  for (const JobPtr& job : changed_) {
    other_changes_.jobs.push_back(
        {.job = job.get(), .is_new = !job->stored, .output = job->small_output.get()});
  }
  if (!other_changes_.empty()) {
    other_changes_.uptime = uptime();
    if (Result<> written = store_.commit(other_changes_); !written) {
      roll_back(written.error());
      return written;
    }
    commit_times_.add(uptime() - other_changes_.uptime);
  }
  confirm();
  return {};
}

void Ledger::confirm() {
  other_changes_ = {};
  last_stored_id_ = last_id_;
  const std::vector<JobPtr> committed = std::exchange(changed_, {});
  // Last first, so that a worker that waits for the first wakes to find them all.
  for (const JobPtr& job : committed | std::views::reverse) {
    settle_claim(*job, job->state() == v1::JOB_STATE_QUEUED ? Claim::kOpen : Claim::kWriter);
  }
  for (const JobPtr& job : committed) {
    if (!job->stored && !job->key().empty())
      keys_.erase(job.get());  // From now on the store answers for it.
    job->stored = true;
    job->changed = false;
    if (is_final(job->state())) job->pool->tally().count(job->status);
    tell_of(job);
  }
  for (Continuation& continuation : std::exchange(continuations_, {})) continuation.action();
}

void Ledger::tell_of(const JobPtr& job) {
  herald_.publish(*job);
  const bool has_finished = is_final(job->state());
  if (!has_finished && job->state() != v1::JOB_STATE_SCHEDULED) return;
  if (job->runs_here && job->output) job->output->remove_copies();
  job->runs_here = false;
  if (job->output && job->output->is_sealed()) job->output = nullptr;
  if (has_finished) jobs_.erase(job->id());
  on_settled_(job);
}

void Ledger::roll_back(const Error& error) {
  other_changes_.report.reset();
  for (const JobPtr& job : changed_) {
    if (!job->stored) withdraw(job, error);
  }
  std::erase_if(changed_, [](const JobPtr& job) { return job->withdrawn; });
  last_id_ =
      last_stored_id_;  // Nobody has heard of their ids, and a gap would look like an expiry.

  std::vector<std::function<void(const Error&)>> failed;
  std::erase_if(continuations_, [&failed](const Continuation& continuation) {
    if (continuation.otherwise) failed.push_back(continuation.otherwise);
    return continuation.otherwise != nullptr;
  });
  for (const auto& otherwise : failed | std::views::reverse) otherwise(error);
}

}  // namespace poold
