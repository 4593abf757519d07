// poolctl batch: the half that hears what became of the jobs, and prints it.

#include <fmt/format.h>
#include <sysexits.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/feeder.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/progress_line.h"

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
        input_(options, client.is_personal().value()),
        stream_(client.open_stream(stream_options(), options.job.wait_for_room.value_or(true)
                                                         ? WhenFull::kWait
                                                         : WhenFull::kFail)),
        feeder_(input_, stream_, options.batch.most_unfinished.value_or(UINT64_MAX)) {}

  int run() {
    const Result<> heard = attempt([this] {
      while (std::optional<v1::SubmitStreamResponse> response = stream_.receive().value()) {
        Gathering gathering;
        for (const v1::Verdict& verdict : response->verdicts()) hear(verdict);
        for (v1::Outcome& outcome : *response->mutable_outcomes()) hear(std::move(outcome));
        gathering.flush();
        const Feeder::Progress now = feeder_.progress();
        progress_.show(now.settled, now.sent, failed_);
      }
    });
    progress_.clear();
    // Results that were waiting for their turn will not get one.
    for (const auto& [index, held] : held_) {
      if (!attempt([&] { present(held.outcome, held.line); }))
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

  [[nodiscard]] v1::SubmitStreamRequest stream_options() const {
    const bool attached = !options_.job.detach;
    v1::SubmitStreamRequest request;
    request.set_report_outcomes(attached);
    request.set_cancel_on_disconnect(attached);
    request.set_will_read_output(attached && !options_.json);
    request.set_brief_outcomes(!options_.json && !options_.batch.jobs);
    request.mutable_env()->insert(input_.shared_env().begin(), input_.shared_env().end());
    return request;
  }

  void hear(const v1::Verdict& verdict) {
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
    if (options_.batch.keep_order || options_.job.detach) {
      present_in_order(std::move(outcome));
    } else {
      present(outcome, feeder_.line_of(index));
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
      present(next.mapped().outcome, next.mapped().line);
      ++presented_;
    }
  }

  void present(const v1::Outcome& outcome, std::uint64_t line) {
    if (outcome.has_error()) {
      ++accepted_;
      ++failed_;
      complain(outcome.error().message());
    }
    if (!outcome.has_job()) return;
    const v1::Job& job = outcome.job();
    const bool failed = options_.job.detach ? job.state() == v1::JOB_STATE_DISCARDED
                                            : job.state() != v1::JOB_STATE_SUCCEEDED;
    if (failed || options_.json || options_.job.detach || options_.job.handler ||
        job.stdout_bytes() + job.stderr_bytes() > 0) {
      progress_.clear();
    }
    Result<> printed;
    if (options_.json) {
      print(json_line(job));
    } else if (options_.job.detach) {
      print(fmt::format("{}\n", job.id()));
    } else if (options_.job.handler || job.spec().has_handler()) {
      if (!failed) printed = print_result_as_line(job);
    } else {
      printed = print_whole_output(outcome);
    }
    if (!printed && printed.error().reason() != v1::ERROR_REASON_JOB_EXPIRED)
      throw Failure(printed.error());
    if (!printed) complain(fmt::format("job {}: {}", job.id(), printed.error().message()));
    failed_ += !printed && !failed ? 1 : 0;
    ++accepted_;
    if (!failed) return;
    ++failed_;
    discarded_ += job.state() == v1::JOB_STATE_DISCARDED ? 1 : 0;
    complain(outcome_of(job) + (job.spec().has_handler() ? fmt::format(" (line {})", line)
                                : job.has_spec()         ? ": " + command_line_of(job.spec())
                                                         : ""));
  }

  Result<> print_result_as_line(const v1::Job& job) const {
    const char end = options_.batch.null_separated ? '\0' : '\n';
    Result<bool> has_end = print_result(client_, job, end);
    if (!has_end) return has_end.error();
    if (!has_end.value()) print({&end, 1});
    return {};
  }

  Result<> print_whole_output(const v1::Outcome& outcome) const {
    print(outcome.stdout_data());
    print_to_stderr(outcome.stderr_data());
    v1::ReadOutputRequest rest;
    rest.set_id(outcome.job().id());
    rest.set_stdout_offset(outcome.stdout_data().size());
    rest.set_stderr_offset(outcome.stderr_data().size());
    if (rest.stdout_offset() < outcome.job().stdout_bytes() ||
        rest.stderr_offset() < outcome.job().stderr_bytes()) {
      return client_.read_output(rest, print_output);
    }
    return {};
  }

  [[nodiscard]] Error with_what_is_left(Error error) const {
    std::vector<std::uint64_t> ids;
    ids.reserve(unfinished_.size());
    for (const auto& [index, id] : unfinished_) ids.push_back(id);
    std::vector<std::uint64_t> lines;
    for (const auto& [index, line] : feeder_.unsettled_lines()) {
      if (!unfinished_.contains(index)) lines.push_back(line);
    }
    if (accepted_ + ids.size() > 0 && !lines.empty()) {
      error.mutable_message()->append("; lines not known to be submitted: " + ranges_of(lines) +
                                      ", and any after");
    }
    return naming_unfinished(std::move(error), std::move(ids));
  }

  // Says what did not go well. The gravest decides the exit status.
  int conclude(const Result<>& heard) {
    int status = 0;
    if (failed_ > 0) {
      complain(fmt::format("{} of {} jobs did not succeed", failed_, accepted_));
      status = failed_ == discarded_ ? EX_TEMPFAIL : kSomeJobDidNotSucceed;
    }
    for (const auto& [reason, refusal] : refusals_) {
      complain(fmt::format("{} (not submitted{}: line{} {}{})", refusal.error.message(),
                           reason == v1::ERROR_REASON_OUTCOME_UNKNOWN ? " again" : "",
                           refusal.lines.size() == 1 ? "" : "s", ranges_of(refusal.lines),
                           stops_batch(reason) ? ", and any that had yet to be read" : ""));
      status = exit_status_of(refusal.error);
    }
    if (const std::optional<Error> bad = feeder_.bad_input()) {
      complain(fmt::format("{}; {} jobs were submitted before it, and none after", bad->message(),
                           accepted_));
      status = exit_status_of(*bad);
    }
    if (!heard) status = report(with_what_is_left(heard.error()));
    return status;
  }

  const Client& client_;
  const Options& options_;
  BatchInput input_;
  JobStream stream_;
  Feeder feeder_;
  ProgressLine progress_;

  std::map<std::uint64_t, std::uint64_t> unfinished_;  // Their ids, by index.
  std::map<std::uint64_t, Held> held_;
  std::size_t held_bytes_ = 0;
  std::uint64_t presented_ = 0;

  std::uint64_t accepted_ = 0;
  std::uint64_t failed_ = 0;
  std::uint64_t discarded_ = 0;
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
