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
  // The one after the last can be waited for.
  if (subscription.attempt > job.status.attempts() + (subscription.awaits_outcome ? 1 : 0)) {
    throw Failure(invalid_argument(
        fmt::format("job {} has had {} attempts, so there is no attempt {}", job.status.id(),
                    job.status.attempts(), subscription.attempt)));
  }
}

// A job's place in a queue bounds nothing if one stream may wait for it any number of times.
void check_repeats(Job& job, const Subscription& subscription) {
  if (!subscription.subscriber->jobs.contains(&job)) return;
  const std::size_t count =
      1 + std::ranges::count(job.subscriptions, subscription.subscriber, &Subscription::subscriber);
  if (count > limits::kRepeats)
    throw Failure(
        limit_exceeded("times that a stream names one unfinished job", limits::kRepeats, count));
}

bool has_ended(const v1::Job& status, std::uint32_t attempt) {
  return is_final(status.state()) ||
         (attempt > 0 && std::cmp_less_equal(attempt, status.earlier_attempts_size()));
}

// Fills in as much of the job as is asked for and may be seen.
void describe(const StoredJob& record, const SmallOutput* output, const Caller& caller, bool brief,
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
  if (output != nullptr && has_result_to_show(record) && caller.speaks_for(record.caller))
    job.set_result((*output)[kStdout]);
}

}  // namespace

bool has_result_to_show(const StoredJob& job) {
  return job.is_call && job.status.state() == v1::JOB_STATE_SUCCEEDED &&
         job.status.stdout_bytes() <= limits::kResultInReplyBytes;
}

bool needs_small_output(const Job& job, const v1::Job& ended) {
  return !job.subscriptions.empty() && ended.stdout_bytes() + ended.stderr_bytes() > 0;
}

void Herald::subscribe(Job& job, Subscription subscription) {
  check_access(job, subscription);
  check_repeats(job, subscription);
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
  const JobPtr loaded = as_job(store_.load(id, Store::Detail::kSummary));
  Job& job = *loaded;
  check_access(job, subscription);
  if (subscription.subscriber->wants_output || has_result_to_show(job)) {
    job.small_output =
        std::make_unique<SmallOutput>(store_.small_output(id, job.status.attempts()));
  }
  answer(job, job, subscription);
}

// Tells a subscriber what `record`, which is the job as it was last committed, settles for it.
void Herald::answer(Job& job, const StoredJob& record, Subscription& subscription) {
  const Subscriber& subscriber = *subscription.subscriber;
  const v1::Job& status = record.status;
  if (subscriber.wants_output && subscription.attempt == 0)
    subscription.attempt = std::max(status.attempts(), 1U);
  if (std::exchange(subscription.awaits_verdict, false)) {
    Notice verdict{.kind = Notice::Kind::kVerdict,
                   .tag = subscription.tag,
                   .job = {},
                   .outcome_follows = subscription.awaits_outcome,
                   .attempt = subscription.attempt};
    describe(record, subscription.brief_verdict ? nullptr : job.small_output.get(),
             subscriber.caller, subscription.brief_verdict, verdict.job.value());
    if (subscriber.wants_output) {
      verdict.output = output_for(job, status, subscription.attempt);
      verdict.hold = holds_.on(status.id());
    }
    subscriber.deliver(std::move(verdict));
  }
  if (has_ended(status, subscription.attempt) &&
      std::exchange(subscription.awaits_outcome, false)) {
    Notice outcome{.kind = Notice::Kind::kOutcome,
                   .tag = subscription.tag,
                   .job = {},
                   .attempt = subscription.attempt};
    const bool succeeded = status.state() == v1::JOB_STATE_SUCCEEDED;
    describe(record, job.small_output.get(), subscriber.caller,
             subscription.brief_outcome && succeeded, outcome.job.value());
    if (subscriber.caller.speaks_for(record.caller)) {
      outcome.output =
          subscriber.wants_output ? output_for(job, status, subscription.attempt) : job.output;
    }
    const bool holds = record.is_call
                           ? status.stdout_bytes() + status.stderr_bytes() > kBulkyResultBytes
                           : subscription.holds_job;
    if (holds || subscriber.wants_output || record.encoded_spec.size() > kBulkySpecBytes)
      outcome.hold = holds_.on(status.id());
    subscriber.deliver(std::move(outcome));
  }
}

std::shared_ptr<Output> Herald::output_for(Job& job, const v1::Job& status,
                                           std::uint32_t attempt) const {
  const std::uint64_t id = status.id();
  if (std::cmp_less_equal(attempt, status.earlier_attempts_size())) {
    Result<SmallOutput> small = poold::attempt([&] { return store_.small_output(id, attempt); });
    return files_.open(id, attempt,
                       output_sizes(status.earlier_attempts(static_cast<int>(attempt - 1))),
                       small ? std::move(small).value() : SmallOutput());
  }
  if (is_final(status.state()) && attempt == status.attempts()) {
    return files_.open(id, attempt, output_sizes(status),
                       job.small_output ? *job.small_output : SmallOutput());
  }
  if (!job.output && current_attempt(job.status) == attempt && !is_final(job.state()))
    output_of(job);
  // If the job has moved on since its last commit, this stays empty, and the outcome has the
  // output.
  return job.output && job.output->stem() == files_.stem(id, attempt) ? job.output
                                                                      : files_.open(id, attempt);
}

const std::shared_ptr<Output>& Herald::output_of(Job& job) const {
  const std::uint32_t attempt = current_attempt(job.status);
  if (!job.output || job.output->stem() != files_.stem(job.id(), attempt)) {
    job.output = files_.open(job.id(), attempt);
    if (!job.is_call) job.output->grow_to(output_sizes(job.status));  // On another node.
  }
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
