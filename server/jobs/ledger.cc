#include "server/jobs/ledger.h"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "base/job_spec.h"
#include "server/jobs/pool.h"

namespace poold {
namespace {

void end_subscriptions(Job& job, const Error& why) {
  for (const Subscription& subscription : std::exchange(job.subscriptions, {})) {
    subscription.subscriber->jobs.erase(&job);
    subscription.refuse(why);
  }
}

}  // namespace

Ledger::Ledger(Store& store, std::filesystem::path output_dir)
    : store_(store),
      output_dir_(std::move(output_dir)),
      last_id_(store.last_id()),
      last_stored_id_(last_id_),
      uptime_zero_(Deadline::clock::now() - store.history().uptime) {}

JobPtr Ledger::find(std::uint64_t id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : found->second;
}

std::string Ledger::key_of(const Job& job) { return job.caller + '\0' + job.key; }

JobPtr Ledger::find_key(const Job& like) const {
  const auto found = keys_.find(key_of(like));
  return found == keys_.end() ? nullptr : found->second;
}

void Ledger::reserve_key(const JobPtr& job) {
  if (!job->key.empty()) keys_.emplace(key_of(*job), job);
}

void Ledger::accept(const JobPtr& job) {
  job->status.set_id(++last_id_);
  jobs_.emplace_hint(jobs_.end(), job->id(), job);
  move(job, v1::JOB_STATE_QUEUED);
}

void Ledger::adopt(const JobPtr& job) {
  job->stored = true;
  jobs_.emplace_hint(jobs_.end(), job->id(), job);
}

void Ledger::withdraw(const JobPtr& job, const Error& why) {
  job->withdrawn = true;
  job->pool->take_back(*job);
  end_subscriptions(*job, why);
  release_key(*job);
  jobs_.erase(job->id());
}

void Ledger::release_key(const Job& job) {
  if (!job.key.empty()) keys_.erase(key_of(job));
}

void Ledger::move(const JobPtr& job, v1::JobState to) {
  transition(job->status, to);
  touch(job);
}

void Ledger::touch(const JobPtr& job) {
  if (!std::exchange(job->changed, true)) changed_.push_back(job);
}

void Ledger::subscribe(const JobPtr& job, Subscription subscription) {
  if (job->stored) {
    answer(
        *job,
        job->changed ? store_.load(job->id(), Store::Detail::kSummary).summary() : job->summary(),
        subscription);
    if (!subscription.awaits_outcome) return;
  }
  if (closed_) {
    subscription.refuse(*closed_);
    return;
  }
  subscription.subscriber->jobs.insert(job.get());
  job->subscriptions.push_back(std::move(subscription));
}

void Ledger::subscribe(std::uint64_t id, Subscription subscription) {
  if (const JobPtr job = find(id)) {
    subscribe(job, std::move(subscription));
    return;
  }
  Job finished;
  const v1::Job record = store_.load(id, Store::Detail::kSummary).summary();
  if (subscription.subscriber->wants_output) {
    finished.output = std::make_shared<Output>(
        output_stem(record), std::array{record.stdout_bytes(), record.stderr_bytes()},
        store_.small_output(record));
  }
  answer(finished, record, subscription);
}

// Tells a subscriber what `record`, which is committed, settles for it.
void Ledger::answer(Job& job, const v1::Job& record, Subscription& subscription) {
  const Subscriber& subscriber = *subscription.subscriber;
  const auto hold = [&] { return subscription.holds_job ? holds_.on(record.id()) : nullptr; };
  if (std::exchange(subscription.awaits_verdict, false)) {
    subscriber.deliver({.kind = Notice::Kind::kVerdict,
                        .tag = subscription.tag,
                        .job = record,
                        .outcome_follows = subscription.awaits_outcome,
                        .output = subscriber.wants_output ? output_of(job) : nullptr,
                        .hold = subscriber.wants_output ? hold() : nullptr});
  }
  if (is_final(record.state()) && std::exchange(subscription.awaits_outcome, false)) {
    subscriber.deliver({.kind = Notice::Kind::kOutcome,
                        .tag = subscription.tag,
                        .job = record,
                        .output = job.output,
                        .hold = hold()});
  }
}

bool Ledger::unsubscribe(Job& job, Subscriber& subscriber) {
  bool cancels = false;
  std::erase_if(job.subscriptions, [&](const Subscription& subscription) {
    const bool ends = subscription.subscriber.get() == &subscriber;
    cancels |= ends && subscription.cancels_on_leaving;
    return ends;
  });
  subscriber.jobs.erase(&job);
  return cancels;
}

void Ledger::close(const Error& why) {
  closed_ = why;
  for (const auto& [id, job] : jobs_) end_subscriptions(*job, why);
}

const std::shared_ptr<Output>& Ledger::output_of(Job& job) const {
  if (!job.output) job.output = std::make_shared<Output>(output_stem(job.status));
  return job.output;
}

std::filesystem::path Ledger::output_stem(const v1::Job& job) const {
  const bool yet_to_start = job.state() == v1::JOB_STATE_QUEUED;
  return output_dir_ / fmt::format("{}-{}", job.id(), job.attempts() + (yet_to_start ? 1 : 0));
}

void Ledger::on_commit(Task action) { on_commit(std::move(action), nullptr); }

void Ledger::on_commit(Task action, std::function<void(const Error&)> otherwise) {
  continuations_.push_back({std::move(action), std::move(otherwise)});
}

Result<> Ledger::commit() {
  // A continuation may make changes of its own.
  while (!changed_.empty() || !other_changes_.empty() || !continuations_.empty()) {
    const Changes changes = collect_changes();
    if (Result<> written = changes.empty() ? Result<>() : store_.commit(changes); !written) {
      roll_back(written.error());
      return written;
    }
    confirm();
  }
  return {};
}

Changes Ledger::collect_changes() const {
  Changes changes = other_changes_;
  for (const JobPtr& job : changed_) {
    Changes::JobChange& change = changes.jobs.emplace_back();
    change.job = job.get();
    change.is_new = !job->stored;
    if (job->output && is_final(job->state())) {
      change.output = {job->output->small_data(kStdout), job->output->small_data(kStderr)};
    }
  }
  changes.uptime = uptime();
  return changes;
}

void Ledger::confirm() {
  other_changes_ = {};
  last_stored_id_ = last_id_;
  const std::vector<JobPtr> committed = std::exchange(changed_, {});
  for (const JobPtr& job : committed) {
    if (!job->stored) release_key(*job);  // From now on the store answers for it.
    job->stored = true;
    job->changed = false;
    publish(*job);
  }
  for (Continuation& continuation : std::exchange(continuations_, {})) continuation.action();
}

void Ledger::publish(Job& job) {
  for (Subscription& subscription : job.subscriptions) {
    answer(job, job.summary(), subscription);
    subscription.subscriber->jobs.erase(&job);
  }
  std::erase_if(job.subscriptions, [](const Subscription& left) { return !left.awaits_outcome; });
  for (const Subscription& left : job.subscriptions) left.subscriber->jobs.insert(&job);

  if (!is_final(job.state())) return;
  if (job.output) job.output->remove_copies();
  job.pool->tally().count(job.status);
  jobs_.erase(job.id());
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
