// poolctl run and submit.

#include <fmt/format.h>

#include "client/poolctl/command_template.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/spec_maker.h"

namespace poold::ctl {
namespace {

v1::JobSpec spec_from(const Client& client, const JobOptions& job) {
  if (job.command.empty()) throw Failure(invalid_argument("a command is needed, after --"));
  return SpecMaker(job, client.socket()).make(job.shell ? shell_argv(job.command) : job.command);
}

// The job lives as long as `stream` does: the daemon cancels it if this process ends in any way.
std::uint64_t submit_attached(JobStream& stream, v1::JobSpec spec, bool wait_for_room) {
  v1::SubmitStreamRequest request;
  *request.add_jobs() = std::move(spec);
  request.set_wait_for_room(wait_for_room);
  request.set_report_outcomes(true);
  request.set_cancel_on_disconnect(true);
  stream.send(request);
  const v1::Verdict verdict = stream.receive().value().value().verdicts(0);
  if (verdict.has_error()) throw Failure(verdict.error());
  return verdict.id();
}

}  // namespace

int run(const Client& client, const Options& options) {
  v1::JobSpec spec = spec_from(client, options.job);
  JobStream stream = client.open_stream();
  v1::ReadOutputRequest request;
  request.set_id(
      submit_attached(stream, std::move(spec), options.job.wait_for_room.value_or(false)));
  request.set_follow(true);

  v1::Job job;
  const Result<> followed = client.read_output(request, [&](const v1::ReadOutputResponse& piece) {
    if (piece.has_job()) job = piece.job();
    if (!options.json) print_output(piece);
  });
  if (!followed) {
    complain(fmt::format("job {} is unfinished: {}", request.id(), followed.error().message()));
    return exit_status_of(followed.error());
  }
  if (options.json) print(json_line(job));
  // A plain non-zero exit is the job's own to explain.
  if (!job.has_exit_code() || !job.error().empty()) complain(outcome_of(job));
  return exit_status_of(job);
}

int submit(const Client& client, const Options& options) {
  const v1::Job job =
      client.submit(spec_from(client, options.job), options.job.wait_for_room.value_or(false))
          .value();
  print(options.json ? json_line(job) : fmt::format("{}\n", job.id()));
  if (job.state() != v1::JOB_STATE_DISCARDED) return 0;
  complain(outcome_of(job));
  return exit_status_of(job);
}

}  // namespace poold::ctl
