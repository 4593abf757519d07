#include "server/jobs/ledger.h"

#include <ranges>
#include <utility>

#include "base/job_spec.h"
#include "server/jobs/pool.h"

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
      files_(std::move(output_dir)),
      last_id_(store.last_id()),
      last_stored_id_(last_id_),
      uptime_zero_(Deadline::clock::now() - store.history().uptime) {}

JobPtr Ledger::find(std::uint64_t id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : found->second;
}

JobPtr Ledger::find_key(const JobPtr& like) const {
  const auto found = keys_.find(like.get());
  return found == keys_.end() ? nullptr : (*found)->shared_from_this();
}

void Ledger::reserve_key(const JobPtr& job) {
  if (!job->key().empty()) keys_.insert(job.get());
}

void Ledger::accept(const JobPtr& job, v1::JobState state) {
  job->status.set_id(++last_id_);
  jobs_.emplace_hint(jobs_.end(), job->id(), job);
  move(job, state);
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
}

void Ledger::enter_state(const JobPtr& job, bool is_recovered) {
  if (job->state() == v1::JOB_STATE_SCHEDULED) job->pool->scheduled().add(*job);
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
  if (!std::exchange(job->changed, true)) changed_.push_back(job);
}

void Ledger::subscribe(std::uint64_t id, Subscription subscription) {
  if (const JobPtr job = find(id)) {
    herald_.subscribe(*job, std::move(subscription));
  } else {
    herald_.subscribe_to_finished(id, std::move(subscription));
  }
}

void Ledger::close(const Error& why) {
  herald_.close(why);
  for (const auto& [id, job] : jobs_) Herald::refuse(*job, why);
}

void Ledger::on_commit(Task action) { on_commit(std::move(action), nullptr); }

void Ledger::on_commit(Task action, std::function<void(const Error&)> otherwise) {
  continuations_.push_back({std::move(action), std::move(otherwise)});
}

Result<> Ledger::commit() {
  // A continuation may make changes of its own.
  while (!changed_.empty() || !other_changes_.empty() || !continuations_.empty()) {
    if (const Changes changes = collect_changes(); !changes.empty()) {
      if (Result<> written = store_.commit(changes); !written) {
        roll_back(written.error());
        return written;
      }
      commit_times_.add(uptime() - changes.uptime);
    }
    confirm();
  }
  return {};
}

Changes Ledger::collect_changes() const {
  Changes changes = other_changes_;
  changes.jobs.reserve(changed_.size());
  for (const JobPtr& job : changed_) {
    changes.jobs.push_back(
        {.job = job.get(), .is_new = !job->stored, .output = job->small_output.get()});
  }
  changes.uptime = uptime();
  return changes;
}

void Ledger::confirm() {
  other_changes_ = {};
  last_stored_id_ = last_id_;
  std::vector<JobPtr> committed = std::exchange(changed_, {});
  std::vector<JobPtr> settled;
  // Last first, so that a worker that waits for the first wakes to find them all.
  for (const JobPtr& job : committed | std::views::reverse) {
    settle_claim(*job, job->state() == v1::JOB_STATE_QUEUED ? Claim::kOpen : Claim::kWriter);
  }
  for (JobPtr& job : committed) {
    if (!job->stored && !job->key().empty())
      keys_.erase(job.get());  // From now on the store answers for it.
    job->stored = true;
    job->changed = false;
    herald_.publish(*job);
    const bool has_finished = is_final(job->state());
    if (!has_finished && job->state() != v1::JOB_STATE_SCHEDULED) continue;
    if (job->output && job->output->is_sealed())
      std::exchange(job->output, nullptr)->remove_copies();
    if (has_finished) {
      job->pool->tally().count(job->status);
      jobs_.erase(job->id());
    }
    settled.push_back(std::move(job));
  }
  for (const JobPtr& job : settled) on_settled_(job);
  for (Continuation& continuation : std::exchange(continuations_, {})) continuation.action();
}

void Ledger::roll_back(const Error& error) {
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
