// poolctl cancel, retry and remove.

#include <fmt/core.h>

#include <ranges>
#include <thread>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/lookout.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"

namespace poold::ctl {
namespace {

using enum v1::JobState;

// Counts verdicts, and reports the refusals that the user needs to hear of.
class Tally {
 public:
  explicit Tally(const Options& options) : by_filter_(options.selection.ids.empty()) {}

  // False for a refusal. What a filter matched may have expired since.
  bool count(const v1::Verdict& verdict) {
    constexpr std::uint64_t kMostReported = 10;
    if (!verdict.has_error()) return ++done_ > 0;
    if (by_filter_ && verdict.error().reason() == v1::ERROR_REASON_JOB_EXPIRED) return false;
    status_ =
        ++refused_ <= kMostReported ? report(verdict.error()) : exit_status_of(verdict.error());
    return false;
  }

  [[nodiscard]] int conclude(const char* verb) const {
    if (by_filter_ || (refused_ > 0 && done_ + refused_ > 1)) {
      complain(fmt::format("{} {}{}", verb, count_of(done_, "job"),
                           refused_ == 0 ? "" : fmt::format(", and could not {} more", refused_)));
    }
    return status_;
  }

 private:
  const bool by_filter_;
  int status_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace

// Newest first, so the queue is gone before a worker comes free.
int cancel(const Client& client, const Options& options) {
  const std::vector<std::uint64_t> ids =
      select(client, options.selection,
             request_for(options.selection, states_where(std::not_fn(is_final))));
  Tally tally(options);
  const auto hear = [&](const v1::Verdict& verdict) {
    const bool had_ended = is_final(verdict.state()) && verdict.state() != JOB_STATE_CANCELLED;
    if (!had_ended && !tally.count(verdict)) return;
    if (options.json) print(json_line(client.get(verdict.id()).value()));
    if (had_ended && !options.selection.ids.empty()) {
      complain(fmt::format("job {} had already ended: {}", verdict.id(), name_of(verdict.state())));
    }
  };
  client.cancel_all(ids, hear).value();
  return tally.conclude("cancelled");
}

// Oldest first, so that a retry finds those of its dependencies.
int retry(const Client& client, const Options& options) {
  v1::ListJobsRequest request =
      request_for(options.selection, {JOB_STATE_FAILED, JOB_STATE_TIMED_OUT, JOB_STATE_CANCELLED,
                                      JOB_STATE_DISCARDED, JOB_STATE_LOST});
  request.set_not_retried(true);
  const std::vector<std::uint64_t> ids = select(client, options.selection, request);
  Tally tally(options);

  JobStream stream = client.open_stream({}, WhenFull::kWait);
  const std::jthread sender([&] {
    for (const std::uint64_t id : ids | std::views::reverse) {
      v1::JobSpec spec;
      spec.set_retry_of(id);
      stream.add(std::move(spec));
    }
    stream.close();
  });
  const Result<> heard = attempt([&] {
    while (const auto response = stream.receive().value()) {
      Gathering gathering;
      for (const v1::Verdict& verdict : response->verdicts()) {
        if (!tally.count(verdict)) continue;
        print(options.json ? json_line(client.get(verdict.id()).value())
                           : fmt::format("{}\n", verdict.id()));
        if (verdict.state() == JOB_STATE_SCHEDULED && !options.selection.ids.empty()) {
          if (Result<v1::Job> job = client.get(verdict.id())) warn_if_doomed(client, job.value());
        }
      }
      gathering.flush();
    }
  });
  stream.abort();
  const int status = tally.conclude("retried");
  return heard ? status : report(heard.error());
}

int remove(const Client& client, const Options& options) {
  const std::vector<std::uint64_t> ids =
      select(client, options.selection, request_for(options.selection, states_where(is_final)));
  Tally tally(options);
  const auto hear = [&](const v1::Verdict& verdict) {
    if (tally.count(verdict) && options.json) print(json_line(verdict));
  };
  client.remove_all(ids, hear).value();
  return tally.conclude("removed");
}

}  // namespace poold::ctl
