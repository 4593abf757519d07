#include "client/open_jobs.h"

#include <fmt/compile.h>

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/limits.h"
#include "base/units.h"

namespace poold {
namespace {

constexpr std::size_t kBytesPerJob = 64;  // Besides its spec. It also bounds a request's count.

// On the wire this is the same as add_jobs(), which would need it decoded.
void add_encoded_job(v1::SubmitStreamRequest& request, const std::string& spec) {
  v1::SubmitStreamRequest::GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(
      v1::SubmitStreamRequest::kJobsFieldNumber, spec);
}

template <class Item, class IsNews>
void keep_news(google::protobuf::RepeatedPtrField<Item>& items, IsNews is_news) {
  int kept = 0;
  for (int index = 0; index < items.size(); ++index) {
    if (is_news(items[index])) items.SwapElements(kept++, index);
  }
  items.DeleteSubrange(kept, items.size() - kept);
}

}  // namespace

OpenJobs::OpenJobs(bool awaits_outcomes, WhenFull when_full, Duration patience, bool has_fallbacks)
    : awaits_outcomes_(awaits_outcomes),
      when_full_(when_full),
      patience_(patience),
      has_fallbacks_(has_fallbacks),
      key_prefix_(random_hex(12)) {}

void OpenJobs::add(v1::JobSpec spec) {
  // Ascending keys keep the store's index of them fast.
  if (spec.idempotency_key().empty())
    spec.set_idempotency_key(fmt::format(FMT_COMPILE("{}-{:010x}"), key_prefix_, added_));
  Entry job{.spec = spec.SerializeAsString()};
  undecided_bytes_ += job.bytes = kBytesPerJob + job.spec->size();
  jobs_.emplace_hint(jobs_.end(), added_++, std::move(job));
}

void OpenJobs::add(std::uint64_t id) { jobs_[added_++] = {.spec = {}, .id = id}; }

void OpenJobs::start_over() {
  next_to_send_ = sent_on_call_ = on_their_way_ = 0;
  rejected_.clear();
  on_call_.clear();
  turned_away_.reset();
}

bool OpenJobs::has_unsent() const {
  return !turned_away_ && on_their_way_ < window_ &&
         (!rejected_.empty() || (!jobs_.empty() && jobs_.rbegin()->first >= next_to_send_));
}

// A request has ids, or new specs, or resent ones.
void OpenJobs::fill(v1::SubmitStreamRequest& request) {
  constexpr std::size_t kRequestBytes = 64 * kKiB;  // Small enough for the first to start at once.
  const auto kind_of = [](const Entry& job) { return !job.spec ? 0 : job.first_sent ? 1 : 2; };
  const Deadline now = Deadline::clock::now();
  auto unsent = jobs_.lower_bound(next_to_send_);
  const auto first_in_line = [&] {
    return rejected_.empty() ? unsent : jobs_.find(*rejected_.begin());
  };
  const Entry& first = first_in_line()->second;
  const int kind = kind_of(first);
  if (first.spec && first.first_sent) {
    *request.mutable_first_sent_ago() = to_proto(now - *first.first_sent);
    request.set_last_heard_id(last_heard_id_);
  }
  for (std::size_t bytes = 0; bytes < kRequestBytes && on_their_way_ < window_; ++on_their_way_) {
    const auto next = first_in_line();
    if (next == jobs_.end() || kind_of(next->second) != kind) break;
    auto& [index, job] = *next;
    if (job.spec) {
      add_encoded_job(request, *job.spec);
    } else {
      request.add_ids(job.id);
    }
    job.first_sent = job.first_sent.value_or(now);
    bytes += std::max(job.bytes, kBytesPerJob);
    on_call_[sent_on_call_++] = index;
    if (rejected_.erase(index) == 0) next_to_send_ = unsent++->first + 1;
  }
}

bool OpenJobs::sends_again(std::uint64_t index, const Error& refusal) {
  // Work that has begun waits for the restart. Work that has not is better taken elsewhere.
  if (is_outage(refusal) && (last_heard_id_ != 0 || has_fallbacks_ || !jobs_.at(index).spec)) {
    turned_away_ = refusal;
    return true;
  }
  const Deadline give_up_at = give_up_at_.value_or(deadline_after(patience_));
  const std::optional<Duration> delay = back_off(refusal, when_full_, give_up_at);
  if (!delay) return false;
  give_up_at_ = give_up_at;
  next_send_ = deadline_after(*delay);
  window_ = 1;
  rejected_.insert(index);
  return true;
}

v1::SubmitStreamResponse OpenJobs::hear(v1::SubmitStreamResponse response) {
  std::vector<v1::Outcome> expired;
  keep_news(*response.mutable_verdicts(),
            [&](v1::Verdict& verdict) { return hear(verdict, expired); });
  keep_news(*response.mutable_outcomes(), [this](v1::Outcome& outcome) { return hear(outcome); });
  for (v1::Outcome& outcome : expired) *response.add_outcomes() = std::move(outcome);
  return response;
}

bool OpenJobs::hear(v1::Verdict& verdict, std::vector<v1::Outcome>& expired) {
  const std::uint64_t index = on_call_.at(verdict.index());
  Entry& job = jobs_.at(index);
  const bool is_last = verdict.has_error() || !awaits_outcomes_;
  if (is_last) on_call_.erase(verdict.index());
  --on_their_way_;
  if (verdict.has_error() && sends_again(index, verdict.error())) {
    // Any other refusal shows that no earlier copy has been stored.
    if (verdict.error().reason() != v1::ERROR_REASON_STORE_UNAVAILABLE) job.first_sent.reset();
    return false;
  }
  if (!verdict.has_error()) {
    last_heard_id_ = std::max(last_heard_id_, verdict.id());
    give_up_at_.reset();
    if (window_ < SIZE_MAX) ++window_;
  }
  verdict.set_index(index);
  const bool is_news = !std::exchange(job.has_verdict, true);
  if (!is_news && verdict.has_error()) {  // While we were away.
    expired.emplace_back().set_index(index);
    *expired.back().mutable_error() = verdict.error();
  }
  undecided_bytes_ -= std::exchange(job.bytes, 0);
  job.spec.reset();
  job.id = verdict.id();
  if (is_last) jobs_.erase(index);
  return is_news;
}

bool OpenJobs::hear(v1::Outcome& outcome) {
  const std::uint64_t index = on_call_.at(outcome.index());
  on_call_.erase(outcome.index());
  if (is_outage(outcome.error())) {
    turned_away_ = outcome.error();
    return false;
  }
  outcome.set_index(index);
  jobs_.erase(index);
  return true;
}

}  // namespace poold
