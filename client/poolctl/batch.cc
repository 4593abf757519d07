// poolctl batch: the half that hears what became of the jobs.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/sleep.h"
#include "client/poolctl/batch_interruption.h"
#include "client/poolctl/batch_report.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/feeder.h"
#include "client/poolctl/last_words.h"
#include "client/poolctl/lookout.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

// Whether a refusal would hold for the lines to come as well.
bool stops_batch(v1::ErrorReason reason) {
  return reason != v1::ERROR_REASON_POOL_SATURATED && reason != v1::ERROR_REASON_KEY_CONFLICT;
}

class Batch {
 public:
  Batch(const Client& client, const Options& options)
      : client_(client),
        options_(options),
        input_(options, client.is_personal().value(),
               [&client](const std::string& pool) { client.stats({.pool = pool}).value(); }),
        stream_(client.open_stream(stream_options(), options.job.wait_for_room.value_or(true)
                                                         ? WhenFull::kWait
                                                         : WhenFull::kFail)),
        feeder_(input_, stream_, options.batch.most_unfinished.value_or(UINT64_MAX)) {}

  int run() {
    const Result<> heard = attempt([this] {
      const std::jthread ticker = keep_progress_moving();
      const std::jthread lookout = look_out(client_, options_.job, [this](const std::string& why) {
        const MutexLock lock(printing_);
        report_.clear_progress();
        complain(why);
      });
      while (std::optional<v1::SubmitStreamResponse> response = stream_.receive().value()) {
        const MutexLock lock(printing_);
        Gathering gathering;
        for (const v1::Verdict& verdict : response->verdicts()) hear(verdict);
        for (v1::Outcome& outcome : *response->mutable_outcomes()) hear(std::move(outcome));
        gathering.flush();
        report_.show_progress(feeder_.progress());
        if (was_drained_ && unfinished_.empty() && !is_complete()) {
          throw Failure(make_error(v1::ERROR_REASON_SHUTTING_DOWN, "the daemon has been drained"));
        }
      }
    });
    LastWords::yield_if_signalled();
    report_.clear_progress();
    // Results that were waiting for their turn will not get one.
    for (const auto& [index, held] : held_) {
      if (!attempt([&] { report_.present(held.outcome, held.line); }))
        unfinished_[index] = held.outcome.job().id();
    }
    return conclude(heard);
  }

 private:
  struct Refusal {
    Error error;
    std::vector<std::uint64_t> lines;
  };

  struct Held {
    v1::Outcome outcome;
    std::uint64_t line = 0;
  };

  // Held for --keep-order. Beyond this, outputs are fetched again when their turn comes.
  static constexpr std::size_t kMostHeldBytes = 16 * kMiB;

  // While no job ends, the rate falls and the time left grows.
  std::jthread keep_progress_moving() {
    if (!report_.shows_progress()) return {};
    return std::jthread([this](const std::stop_token& stop) {
      while (sleep_unless_stopped(std::chrono::milliseconds(500), stop)) {
        const MutexLock lock(printing_);
        std::ignore = attempt([this] { report_.show_progress(feeder_.progress()); });
      }
    });
  }

  [[nodiscard]] bool is_complete() const {
    const Progress now = feeder_.progress();
    return now.total_is_known && now.done == now.total;
  }

  [[nodiscard]] v1::SubmitStreamRequest stream_options() const {
    const bool attached = !options_.job.detach;
    v1::SubmitStreamRequest request;
    request.set_report_outcomes(attached);
    request.set_cancel_on_disconnect(attached && !options_.batch.name);
    request.set_resume(options_.batch.name.has_value());
    request.set_will_read_output(attached && !options_.json);
    request.set_brief_outcomes(!options_.json && !options_.batch.jobs);
    request.mutable_env()->insert(input_.shared_env().begin(), input_.shared_env().end());
    return request;
  }

  void hear(const v1::Verdict& verdict) {
    feeder_.hear(verdict);
    last_line_heard_ = std::max(last_line_heard_, feeder_.line_of(verdict.index()));
    v1::Outcome all_there_is;
    all_there_is.set_index(verdict.index());
    if (verdict.has_error()) {
      refused(verdict);
    } else if (options_.job.detach) {
      all_there_is.mutable_job()->set_id(verdict.id());
      all_there_is.mutable_job()->set_state(verdict.state());
    } else {
      unfinished_[verdict.index()] = verdict.id();
      return;
    }
    hear(std::move(all_there_is));
  }

  void refused(const v1::Verdict& verdict) {
    const v1::ErrorReason reason = verdict.error().reason();
    Refusal& refusal = refusals_[reason];
    if (refusal.lines.empty()) refusal.error = verdict.error();
    refusal.lines.push_back(feeder_.line_of(verdict.index()));
    if (stops_batch(reason)) feeder_.stop();
  }

  void hear(v1::Outcome outcome) {
    const std::uint64_t index = outcome.index();
    unfinished_.erase(index);
    was_drained_ |= outcome.job().state() == v1::JOB_STATE_DRAINED;
    if (options_.batch.keep_order || options_.job.detach) {
      present_in_order(std::move(outcome));
    } else {
      report_.present(outcome, feeder_.line_of(index));
    }
    feeder_.settle(index);
  }

  void present_in_order(v1::Outcome outcome) {
    if (held_bytes_ > kMostHeldBytes) {
      std::string().swap(*outcome.mutable_stdout_data());
      std::string().swap(*outcome.mutable_stderr_data());
      if (outcome.has_job() && !options_.json)
        std::string().swap(*outcome.mutable_job()->mutable_result());
    }
    held_bytes_ += outcome.ByteSizeLong();
    Held& held = held_[outcome.index()];
    held.line = feeder_.line_of(outcome.index());
    held.outcome = std::move(outcome);
    while (const auto next = held_.extract(presented_)) {
      held_bytes_ -= next.mapped().outcome.ByteSizeLong();
      report_.present(next.mapped().outcome, next.mapped().line);
      ++presented_;
    }
  }

  [[nodiscard]] Error with_what_is_left(Error error) const {
    std::vector<std::uint64_t> ids;
    ids.reserve(unfinished_.size());
    for (const auto& [index, id] : unfinished_) ids.push_back(id);
    std::vector<std::uint64_t> lines;
    for (const auto& [index, line] : feeder_.unsettled_lines()) {
      if (!unfinished_.contains(index)) lines.push_back(line);
    }
    if (report_.presented() + ids.size() > 0 && !lines.empty()) {
      error.mutable_message()->append("; lines not known to be submitted: " + ranges_of(lines) +
                                      ", and any after");
    }
    return naming_unfinished(std::move(error), std::move(ids));
  }

  // Says what did not go well. The gravest decides the exit status.
  int conclude(const Result<>& heard) {
    int status = report_.sum_up();
    if (const std::vector<std::uint64_t> lines = feeder_.stranded_lines(); !lines.empty()) {
      complain(
          "these lines were not submitted, because their after_lines name one that became no "
          "job: " +
          ranges_of(lines));
      status = kSomeJobDidNotSucceed;
    }
    for (const auto& [reason, refusal] : refusals_) {
      complain(fmt::format(
          "{} (not submitted{}: line{} {}{})", refusal.error.message(),
          reason == v1::ERROR_REASON_OUTCOME_UNKNOWN ? " again" : "",
          refusal.lines.size() == 1 ? "" : "s", ranges_of(refusal.lines),
          stops_batch(reason) ? fmt::format(", and any after line {}", last_line_heard_) : ""));
      status = exit_status_of(refusal.error);
    }
    if (const std::optional<Error> bad = feeder_.bad_input()) {
      complain(fmt::format("{}; {} jobs were submitted before it, and none after", bad->message(),
                           report_.presented()));
      status = exit_status_of(*bad);
    }
    if (!heard) status = report(with_what_is_left(heard.error()));
    return status;
  }

  const Client& client_;
  const Options& options_;
  BatchInput input_;
  JobStream stream_;
  const std::optional<LastWords> last_words_ = cancel_if_interrupted(client_, options_, stream_);
  Feeder feeder_;
  Mutex printing_;
  BatchReport report_{client_, options_};

  std::map<std::uint64_t, std::uint64_t> unfinished_;  // Their ids, by index.
  std::map<std::uint64_t, Held> held_;
  std::size_t held_bytes_ = 0;
  std::uint64_t presented_ = 0;

  std::uint64_t last_line_heard_ = 0;
  bool was_drained_ = false;
  std::map<v1::ErrorReason, Refusal> refusals_;
};

}  // namespace

int batch(const Client& client, const Options& options) {
  if (options.batch.most_unfinished == 0U) throw Failure(invalid_argument("-j must be at least 1"));
  if (options.batch.most_unfinished && options.job.detach) {
    throw Failure(invalid_argument(
        "-j needs poolctl to stay, and --detach has it leave; resize the pool instead"));
  }
  return Batch(client, options).run();
}

}  // namespace poold::ctl
