#include "client/poolctl/batch_report.h"

#include <fmt/core.h>
#include <sysexits.h>

#include "base/text.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {

void BatchReport::present(const v1::Outcome& outcome, std::uint64_t line) {
  if (!outcome.has_error() && !outcome.has_job()) return;  // It was refused.
  const v1::Job& job = outcome.job();
  const bool failed = options_.job.detach ? job.state() == v1::JOB_STATE_DISCARDED
                                          : job.state() != v1::JOB_STATE_SUCCEEDED;
  if (failed || options_.json || options_.job.detach || options_.job.handler ||
      job.spec().has_handler() || job.stdout_bytes() + job.stderr_bytes() > 0) {
    progress_.clear();
  }
  const Result<> printed = outcome.has_error() ? outcome.error() : print_job(outcome, failed);
  if (!printed && outcome.has_job() && printed.error().reason() != v1::ERROR_REASON_JOB_EXPIRED) {
    throw Failure(printed.error());
  }
  ++presented_;
  if (printed && !failed) return;

  failed_lines_.push_back(line);
  if (!printed)
    complain((outcome.has_job() ? fmt::format("job {}: ", job.id()) : "") +
             printed.error().message());
  if (!outcome.has_job() || !failed) return;
  if (job.state() != v1::JOB_STATE_DRAINED)
    ids_to_retry_.push_back(job.id());  // Those were given to an admin.
  discarded_ += job.state() == v1::JOB_STATE_DISCARDED ? 1 : 0;
  complain(outcome_of(job) + (job.spec().has_handler() ? fmt::format(" (line {})", line)
                              : job.has_spec()         ? ": " + command_line_of(job.spec())
                                                       : ""));
}

Result<> BatchReport::print_job(const v1::Outcome& outcome, bool failed) const {
  const v1::Job& job = outcome.job();
  if (options_.json) {
    print(json_line(job));
  } else if (options_.job.detach) {
    print(fmt::format("{}\n", job.id()));
  } else if (!options_.job.handler && !job.spec().has_handler()) {
    return print_whole_output(outcome);
  } else if (!failed) {
    const char end = options_.batch.null_separated ? '\0' : '\n';
    Result<bool> has_end = print_result(client_, job, end);
    if (!has_end) return has_end.error();
    if (!has_end.value()) print({&end, 1});
  }
  return {};
}

Result<> BatchReport::print_whole_output(const v1::Outcome& outcome) const {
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

void BatchReport::show_progress(Progress now) {
  now.failed = failed_lines_.size();
  progress_.show(now);
}

int BatchReport::sum_up() const {
  const std::size_t failed = failed_lines_.size();
  if (failed == 0) {
    if (progress_.is_on_terminal() && !options_.job.detach && presented_ > 0 &&
        at_start_of_line()) {
      complain(count_of(presented_, "job") + " succeeded in " +
               format_duration(Deadline::clock::now() - start_));
    }
    return 0;
  }
  complain(fmt::format("{} of {} jobs did not succeed: line{} {}", failed, presented_,
                       failed == 1 ? "" : "s", ranges_of(failed_lines_)));
  if (!ids_to_retry_.empty()) complain("to retry: " + how_to_retry());
  return failed == discarded_ ? EX_TEMPFAIL : kSomeJobDidNotSucceed;
}

std::string BatchReport::how_to_retry() const {
  if (options_.batch.name) return "run this batch again, which repeats nothing that has succeeded";
  const ServerOptions& server = options_.server;
  std::string command = server.system ? "poolctl --system" : "poolctl";
  for (const auto& [option, value] : {std::pair{"--server", server.address},
                                      {"--token-file", server.token_file},
                                      {"--ca", server.ca},
                                      {"--cert", server.cert},
                                      {"--cert-key", server.cert_key}}) {
    if (value) command += fmt::format(" {} {}", option, printable(shell_word(*value)));
  }
  return command + " retry " + id_arguments(ids_to_retry_);
}

}  // namespace poold::ctl
