// poolctl run and submit.

#include <fmt/format.h>

#include <thread>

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
  return SpecMaker(job, client.is_personal().value())
      .make(job.shell ? shell_argv(job.command) : job.command);
}

// The job lives as long as this does: the daemon cancels it if this process ends in any way.
class Attachment {
 public:
  Attachment(const Client& client, v1::JobSpec spec, bool wait_for_room)
      : stream_(client.open_stream(options_for(wait_for_room))) {
    stream_.add(std::move(spec));
    const v1::Verdict verdict = stream_.receive().value().value().verdicts(0);
    if (verdict.has_error()) throw Failure(verdict.error());
    id_ = verdict.id();
    // This lets go of a daemon that has stopped, and attaches to the next.
    receiver_ = std::jthread([this] {
      while (stream_.receive()) {
      }
    });
  }
  ~Attachment() { stream_.abort(); }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  [[nodiscard]] std::uint64_t id() const { return id_; }

 private:
  static v1::SubmitStreamRequest options_for(bool wait_for_room) {
    v1::SubmitStreamRequest options;
    options.set_wait_for_room(wait_for_room);
    options.set_report_outcomes(true);
    options.set_cancel_on_disconnect(true);
    options.set_will_read_output(true);
    return options;
  }

  JobStream stream_;
  std::uint64_t id_ = 0;
  std::jthread receiver_;
};

}  // namespace

int run(const Client& client, const Options& options) {
  const Attachment attachment(client, spec_from(client, options.job),
                              options.job.wait_for_room.value_or(false));
  v1::ReadOutputRequest request;
  request.set_id(attachment.id());
  request.set_follow(true);
  request.set_cancel_on_disconnect(true);  // After a restart, this may be back before the stream.

  v1::Job job;
  const Result<> followed = client.read_output(request, [&](const v1::ReadOutputResponse& piece) {
    if (piece.has_job()) job = piece.job();
    if (!options.json) print_output(piece);
  });
  if (!followed) throw Failure(naming_unfinished(followed.error(), {attachment.id()}));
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
