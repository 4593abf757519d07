#include "server/rpc/outbox.h"

#include <numeric>
#include <utility>

#include "base/limits.h"

namespace poold::rpc {
namespace {

// With this many responses unsent, outcomes leave a command's output out...
constexpr std::size_t kManyResponses = 8;
// ...and with this many, those that are bulky wait in the store.
constexpr std::size_t kMostResponses = 32;
// Of output that retention is sparing for this client.
constexpr std::size_t kMostUnreadJobs = 1024;
constexpr std::uint64_t kMostUnreadBytes = kGiB;
// Besides its job's spec, error and data.
constexpr std::size_t kBytesPerItem = 32;

bool is_bulky(const v1::Job& job) {
  return job.result().size() > kBulkyResultBytes || job.spec().ByteSizeLong() > kBulkySpecBytes;
}

}  // namespace

void Outbox::add_verdict(Notice& notice) {
  v1::Verdict& verdict =
      *open_response(kBytesPerItem + (notice.job ? 0 : notice.job.error().ByteSizeLong()))
           .add_verdicts();
  verdict.set_index(notice.tag);
  if (notice.job) {
    verdict.set_id(notice.job->id());
    verdict.set_state(notice.job->state());
  } else {
    *verdict.mutable_error() = notice.job.error();
  }
}

bool Outbox::add_outcome(Notice& notice, bool will_read_output) {
  if (responses_.size() >= kMostResponses && notice.job && is_bulky(notice.job.value())) {
    postponed_.push_back({.index = notice.tag,
                          .id = notice.job->id(),
                          .bytes = notice.job->ByteSizeLong(),
                          .is_brief = !notice.job->has_spec(),
                          .hold = std::move(notice.hold)});
    return false;
  }
  v1::Outcome& outcome = *open_response(kBytesPerItem).add_outcomes();
  outcome.set_index(notice.tag);
  if (notice.job) {
    *outcome.mutable_job() = std::move(notice.job.value());
  } else {
    *outcome.mutable_error() = notice.job.error();
  }
  if (notice.output && responses_.size() < kManyResponses) {
    outcome.set_stdout_data(notice.output->small_data(kStdout));
    outcome.set_stderr_data(notice.output->small_data(kStderr));
  }
  last_response_bytes_ += outcome.ByteSizeLong();
  if (notice.hold && will_read_output) hold_until_read(std::move(notice.hold), outcome);
  return true;
}

// The latest is held in any case, for a client that reads output as it comes.
void Outbox::hold_until_read(std::shared_ptr<Hold> hold, const v1::Outcome& outcome) {
  const v1::Job& job = outcome.job();
  const std::uint64_t sent =
      outcome.stdout_data().size() + outcome.stderr_data().size() + job.result().size();
  // A call's error is in its outcome, so no client is expected to read it.
  const std::uint64_t all =
      job.stdout_bytes() + (job.spec().has_handler() ? 0 : job.stderr_bytes());
  if (sent < all) {
    unread_.push_back({.hold = hold, .bytes = all});
  }
  latest_ = std::move(hold);
}

v1::SubmitStreamResponse& Outbox::open_response(std::size_t bytes) {
  if (responses_.empty() || last_response_bytes_ >= limits::kMessageBytes) {
    responses_.emplace_back();
    last_response_bytes_ = 0;
  }
  last_response_bytes_ += bytes;
  return responses_.back();
}

v1::SubmitStreamResponse Outbox::take() {
  v1::SubmitStreamResponse first = std::move(responses_.front());
  responses_.pop_front();
  return first;
}

std::vector<Outbox::Postponed> Outbox::take_postponed() {
  std::vector<Postponed> due;
  for (std::size_t bytes = responses_.size() * limits::kMessageBytes;
       !postponed_.empty() && bytes < kManyResponses * limits::kMessageBytes;
       postponed_.pop_front()) {
    bytes += postponed_.front().bytes;
    due.push_back(std::move(postponed_.front()));
  }
  return due;
}

bool Outbox::client_lags() const {
  return responses_.size() >= kManyResponses || !postponed_.empty();
}

bool Outbox::has_much_unread() {
  std::erase_if(unread_, [](const Unread& job) { return job.hold->output_was_read.load(); });
  return unread_.size() >= kMostUnreadJobs ||
         std::transform_reduce(unread_.begin(), unread_.end(), std::uint64_t{0}, std::plus(),
                               [](const Unread& job) { return job.bytes; }) >= kMostUnreadBytes;
}

}  // namespace poold::rpc
