#include "client/poolctl/batch_interruption.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/job_spec.h"
#include "base/text.h"
#include "client/poolctl/batch_name.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"

namespace poold::ctl {
namespace {

// Returns a summary for the user.
Result<std::string> cancel_batch(const Client& client, const std::string& name) {
  v1::ListJobsRequest request = request_for({}, states_where(std::not_fn(is_final)));
  request.set_own(true);
  request.set_brief(true);
  (*request.mutable_labels())[kBatchLabel] = name;

  return attempt([&] {
    // This comes back after the commit of any jobs that were on their way.
    client.cancel_all(std::array{std::uint64_t{0}}, [](const v1::Verdict&) {}).value();
    std::vector<std::uint64_t> ids;
    client.list(request, [&ids](const v1::Job& job) { return ids.emplace_back(job.id()) != 0; })
        .value();
    std::vector<std::uint64_t> running;
    const auto hear = [&running](const v1::Verdict& verdict) {
      if (verdict.state() == v1::JOB_STATE_RUNNING) running.push_back(verdict.id());
    };
    client.cancel_all(ids, hear).value();
    return fmt::format(
        "cancelled {}{}; run this batch again to go on", count_of(ids.size(), "job"),
        running.empty() ? "" : ", of which these had started: " + ranges_of(running));
  });
}

}  // namespace

std::optional<LastWords> cancel_if_interrupted(const Client& client, const Options& options,
                                               JobStream& stream) {
  if (!options.batch.name || options.job.detach) return {};
  return std::make_optional<LastWords>(std::vector{SIGINT, SIGTERM, SIGPIPE}, [&](int signal) {
    stream.abort();
    Result<std::string> summary = cancel_batch(client, *options.batch.name);
    if (signal == SIGPIPE) return;
    if (isatty(STDERR_FILENO) != 0) print_to_stderr("\n");  // After the progress bar.
    complain(summary ? summary.value() : "its jobs may go on: " + summary.error().message());
  });
}

}  // namespace poold::ctl
