#include "server/jobs/known_keys.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "base/job_spec.h"
#include "base/text.h"

namespace poold {
namespace {

// The name of a variable that the two do not have alike.
std::string first_difference(const StoredJob& one, const StoredJob& other) {
  const auto variables_in = [](const StoredJob& job) {
    return job.environment ? job.environment->variables() : std::vector<Environment::Variable>();
  };
  std::vector<Environment::Variable> different;
  std::ranges::set_symmetric_difference(variables_in(one), variables_in(other),
                                        std::back_inserter(different));
  return std::string(different.front().first);
}

void require_original_not_expired(const Submission& resent, const History& history) {
  if (history.highest_expired_id <= resent.last_heard_id) return;
  const Duration time = *resent.first_sent_ago;
  const std::int64_t since =
      timestamp_now().seconds() - std::chrono::ceil<std::chrono::seconds>(time).count();
  if (history.expired_until < since) return;
  throw Failure(make_error(
      v1::ERROR_REASON_OUTCOME_UNKNOWN,
      "the job may have run and expired while the connection was lost, so it was not run again"));
}

// The last of the retries that its own caller has made of a job, and that is still kept.
v1::Job latest_retry_of(std::uint64_t id, Store& store) {
  StoredJob job = store.load(id, Store::Detail::kSummary);
  while (const std::uint64_t next = store.retried_as(job.status.id())) {
    Result<StoredJob> retry =
        unless_gone([&] { return store.load(next, Store::Detail::kSummary); });
    if (!retry || retry->caller != job.caller) break;
    job = std::move(retry).value();
  }
  return job.status;
}

}  // namespace

void require_same(const StoredJob& known, const Job& resent) {
  if (resent.is_blank_retry && known.status.retry_of() == resent.status.retry_of()) return;
  std::string difference;
  if (known.environment != resent.environment) {
    difference = "environment, at " + in_quotes(first_difference(known, resent));
  }
  if (known.input != resent.input) difference = resent.is_call ? "payload" : "stdin";
  if (!google::protobuf::util::MessageDifferencer::Equals(known.spec(), resent.spec())) {
    difference = "command, directory or options";
  }
  if (difference.empty()) return;
  const std::uint64_t id = known.status.id();
  throw Failure(make_error(
      v1::ERROR_REASON_KEY_CONFLICT,
      fmt::format("the key {} belongs to {}, which differs from this one in its {}",
                  in_quotes(resent.key()),
                  id == 0 ? "a job that waits for room" : fmt::format("job {}", id), difference)));
}

bool answer_known_key(const Submission& submission, Store& store, Ledger& ledger) {
  Job& job = *submission.job;
  if (job.key().empty()) return false;
  if (const JobPtr unstored = ledger.find_key(submission.job)) {
    if (!job.resumes) require_same(*unstored, job);
    ledger.herald().subscribe(*unstored, submission.subscription);
    return true;
  }
  const std::optional<std::uint64_t> id = store.find_key(job.caller, job.key());
  if (!id) {
    if (submission.first_sent_ago) require_original_not_expired(submission, store.history());
    return false;
  }
  if (!job.resumes) {
    require_same(store.load(*id, Store::Detail::kEverything), job);
    ledger.subscribe(*id, submission.subscription);
    return true;
  }
  const v1::Job latest = latest_retry_of(*id, store);
  // A resend must not do this: the job that failed may be the one that it made the first time.
  if (!submission.first_sent_ago && !job.is_blank_retry && is_final(latest.state()) &&
      latest.state() != v1::JOB_STATE_SUCCEEDED) {
    job.status.set_retry_of(latest.id());
    return false;
  }
  ledger.subscribe(latest.id(), submission.subscription);
  return true;
}

}  // namespace poold
