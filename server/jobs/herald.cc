#include "server/jobs/herald.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/job_spec.h"
#include "base/limits.h"

namespace poold {
namespace {

void check_access(const StoredJob& job, const Subscription& subscription) {
  const Subscriber& subscriber = *subscription.subscriber;
  if (subscriber.wants_output || subscription.cancels_on_leaving || subscription.holds_job) {
    subscriber.caller.require_own(job);
  }
}

// Fills in as much of the job as is asked for and may be seen.
void describe(const StoredJob& record, const SmallOutput& output, const Caller& caller, bool brief,
              v1::Job& job) {
  if (brief) {
    job.set_id(record.status.id());
    job.set_state(record.status.state());
    job.set_stdout_bytes(record.status.stdout_bytes());
    job.set_stderr_bytes(record.status.stderr_bytes());
  } else {
    job = record.summary();
    caller.redact(job);
  }
  if (has_result_to_show(record) && caller.speaks_for(record.caller))
    job.set_result(output[kStdout]);
}

}  // namespace

bool has_result_to_show(const StoredJob& job) {
  return job.is_call && job.status.state() == v1::JOB_STATE_SUCCEEDED &&
         job.status.stdout_bytes() <= limits::kResultInReplyBytes;
}

std::filesystem::path OutputFiles::stem(std::uint64_t id, std::uint32_t attempt) const {
  return directory_ / fmt::format("{}-{}", id, attempt);
}

std::filesystem::path OutputFiles::stem(const v1::Job& job) const {
  return stem(job.id(), job.attempts() + (job.state() == v1::JOB_STATE_QUEUED ? 1 : 0));
}

void Herald::subscribe(Job& job, Subscription subscription) {
  check_access(job, subscription);
  if (job.stored) {
    if (job.changed) {
      answer(job, store_.load(job.id(), Store::Detail::kSummary), subscription);
    } else {
      answer(job, job, subscription);
    }
    if (!subscription.awaits_outcome) return;
  }
  if (closed_) {
    subscription.refuse(*closed_);
    return;
  }
  subscription.subscriber->jobs.insert(&job);
  job.subscriptions.push_back(std::move(subscription));
}

void Herald::subscribe_to_finished(std::uint64_t id, Subscription subscription) {
  Job job;
  static_cast<StoredJob&>(job) = store_.load(id, Store::Detail::kSummary);
  check_access(job, subscription);
  if (subscription.subscriber->wants_output || has_result_to_show(job)) {
    job.small_output = store_.small_output(job.status);
  }
  answer(job, job, subscription);
}

// Tells a subscriber what `record`, which is the job as it was last committed, settles for it.
void Herald::answer(Job& job, const StoredJob& record, Subscription& subscription) {
  const Subscriber& subscriber = *subscription.subscriber;
  const v1::Job& status = record.status;
  if (std::exchange(subscription.awaits_verdict, false)) {
    Notice verdict{.kind = Notice::Kind::kVerdict,
                   .tag = subscription.tag,
                   .job = {},
                   .outcome_follows = subscription.awaits_outcome};
    static const SmallOutput kLeftOut;
    describe(record, subscription.brief_verdict ? kLeftOut : job.small_output, subscriber.caller,
             subscription.brief_verdict, verdict.job.value());
    if (subscriber.wants_output) {
      verdict.output = output_for(job, status);
      verdict.hold = holds_.on(status.id());
    }
    subscriber.deliver(std::move(verdict));
  }
  if (is_final(status.state()) && std::exchange(subscription.awaits_outcome, false)) {
    Notice outcome{.kind = Notice::Kind::kOutcome, .tag = subscription.tag, .job = {}};
    const bool succeeded = status.state() == v1::JOB_STATE_SUCCEEDED;
    describe(record, job.small_output, subscriber.caller, subscription.brief_outcome && succeeded,
             outcome.job.value());
    if (subscriber.caller.speaks_for(record.caller)) {
      outcome.output = subscriber.wants_output ? output_for(job, status) : job.output;
    }
    const bool holds = record.is_call
                           ? status.stdout_bytes() + status.stderr_bytes() > kBulkyResultBytes
                           : subscription.holds_job;
    if (holds || subscriber.wants_output) outcome.hold = holds_.on(status.id());
    subscriber.deliver(std::move(outcome));
  }
}

std::shared_ptr<Output> Herald::output_for(Job& job, const v1::Job& status) const {
  if (job.output || !is_final(status.state())) return output_of(job);
  return job.output = std::make_shared<Output>(
             files_.stem(status), std::array{status.stdout_bytes(), status.stderr_bytes()},
             job.small_output);
}

const std::shared_ptr<Output>& Herald::output_of(Job& job) const {
  if (!job.output) job.output = std::make_shared<Output>(files_.stem(job.status));
  return job.output;
}

bool Herald::unsubscribe(Job& job, Subscriber& subscriber) {
  bool cancels = false;
  std::erase_if(job.subscriptions, [&](const Subscription& subscription) {
    const bool ends = subscription.subscriber.get() == &subscriber;
    cancels |= ends && subscription.cancels_on_leaving;
    return ends;
  });
  subscriber.jobs.erase(&job);
  return cancels;
}

void Herald::publish(Job& job) {
  bool some_ended = false;
  for (Subscription& subscription : job.subscriptions) {
    answer(job, job, subscription);
    if (subscription.awaits_outcome) continue;
    subscription.subscriber->jobs.erase(&job);
    some_ended = true;
  }
  if (!some_ended) return;
  std::erase_if(job.subscriptions, [](const Subscription& left) { return !left.awaits_outcome; });
  job.subscriptions.shrink_to_fit();  // It may stay queued for long.
  // One subscriber may have had two.
  for (const Subscription& left : job.subscriptions) left.subscriber->jobs.insert(&job);
}

void Herald::refuse(Job& job, const Error& why) {
  for (const Subscription& subscription : std::exchange(job.subscriptions, {})) {
    subscription.subscriber->jobs.erase(&job);
    subscription.refuse(why);
  }
}

}  // namespace poold
