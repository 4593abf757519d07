#include "client/open_jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/limits.h"
#include "base/units.h"

namespace poold {
namespace {

constexpr std::size_t kBytesPerJob = 64;  // Besides its spec. It also bounds a request's count.

std::string random_prefix() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

}  // namespace

OpenJobs::OpenJobs(bool awaits_outcomes)
    : awaits_outcomes_(awaits_outcomes), key_prefix_(random_prefix()) {}

void OpenJobs::add(v1::JobSpec spec) {
  // Ascending keys keep the store's index of them fast.
  if (spec.idempotency_key().empty())
    spec.set_idempotency_key(fmt::format("{}-{:010x}", key_prefix_, added_));
  const std::size_t bytes = kBytesPerJob + spec.ByteSizeLong();
  undecided_bytes_ += bytes;
  jobs_[added_++] = {.spec = std::make_unique<v1::JobSpec>(std::move(spec)), .bytes = bytes};
}

void OpenJobs::add(std::uint64_t id) { jobs_[added_++] = {.spec = nullptr, .id = id}; }

void OpenJobs::start_over() {
  next_to_send_ = sent_on_call_ = 0;
  on_call_.clear();
  turned_away_.reset();
}

bool OpenJobs::has_unsent() const {
  return !turned_away_ && jobs_.lower_bound(next_to_send_) != jobs_.end();
}

// A request has ids, or new specs, or resent ones.
void OpenJobs::fill(v1::SubmitStreamRequest& request) {
  constexpr std::size_t kRequestBytes = 64 * kKiB;  // Small enough for the first to start at once.
  const auto kind_of = [](const Entry& job) { return !job.spec ? 0 : job.first_sent ? 1 : 2; };
  const Deadline now = Deadline::clock::now();
  auto next = jobs_.lower_bound(next_to_send_);
  const int kind = kind_of(next->second);
  if (next->second.spec && next->second.first_sent) {
    *request.mutable_first_sent_ago() = to_proto(now - *next->second.first_sent);
  }
  for (std::size_t bytes = 0;
       next != jobs_.end() && kind_of(next->second) == kind && bytes < kRequestBytes; ++next) {
    auto& [index, job] = *next;
    if (job.spec) {
      *request.add_jobs() = *job.spec;
    } else {
      request.add_ids(job.id);
    }
    job.first_sent = job.first_sent.value_or(now);
    bytes += std::max(job.bytes, kBytesPerJob);
    on_call_[sent_on_call_++] = index;
    next_to_send_ = index + 1;
  }
}

v1::SubmitStreamResponse OpenJobs::hear(v1::SubmitStreamResponse response) {
  v1::SubmitStreamResponse news;
  for (v1::Verdict& verdict : *response.mutable_verdicts()) hear(verdict, news);
  for (v1::Outcome& outcome : *response.mutable_outcomes()) hear(outcome, news);
  return news;
}

void OpenJobs::hear(v1::Verdict& verdict, v1::SubmitStreamResponse& news) {
  const std::uint64_t index = on_call_.at(verdict.index());
  Entry& job = jobs_.at(index);
  const bool is_last = verdict.has_error() || !awaits_outcomes_;
  if (is_last) on_call_.erase(verdict.index());
  // Work that has begun waits for the restart. Work that has not is better taken elsewhere.
  if (verdict.error().reason() == v1::ERROR_REASON_SHUTTING_DOWN && has_accepted_) {
    job.first_sent.reset();
    turned_away_ = verdict.error();
    return;
  }
  has_accepted_ |= !verdict.has_error();
  verdict.set_index(index);
  if (!std::exchange(job.has_verdict, true)) {
    *news.add_verdicts() = verdict;
  } else if (verdict.has_error()) {  // It expired while we were away.
    v1::Outcome& outcome = *news.add_outcomes();
    outcome.set_index(index);
    *outcome.mutable_error() = verdict.error();
  }
  undecided_bytes_ -= std::exchange(job.bytes, 0);
  job.spec.reset();
  job.id = verdict.id();
  if (is_last) jobs_.erase(index);
}

void OpenJobs::hear(v1::Outcome& outcome, v1::SubmitStreamResponse& news) {
  const std::uint64_t index = on_call_.at(outcome.index());
  on_call_.erase(outcome.index());
  if (outcome.error().reason() == v1::ERROR_REASON_SHUTTING_DOWN) {
    turned_away_ = outcome.error();
    return;
  }
  outcome.set_index(index);
  *news.add_outcomes() = std::move(outcome);
  jobs_.erase(index);
}

}  // namespace poold
