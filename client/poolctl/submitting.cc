// poolctl run, submit and call.

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "client/poolctl/command_template.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/lookout.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/spec_maker.h"

namespace poold::ctl {
namespace {

v1::JobSpec spec_from(const Client& client, const JobOptions& job) {
  if (job.command.empty()) throw Failure(invalid_argument("a command is needed, after --"));
  return SpecMaker(job, client.is_personal().value())
      .make(job.shell ? shell_argv(job.command) : job.command);
}

WhenFull when_full(const JobOptions& job) {
  return job.wait_for_room.value_or(false) ? WhenFull::kWait : WhenFull::kFail;
}

// The job lives as long as this does: the daemon cancels it if this process ends in any way.
class Attachment {
 public:
  Attachment(const Client& client, v1::JobSpec spec, const JobOptions& job)
      : stream_(client.open_stream(options(), when_full(job))) {
    stream_.add(std::move(spec));
    heard_ = stream_.receive().value().value();
    if (heard_.verdicts(0).has_error()) throw Failure(heard_.verdicts(0).error());
    id_ = heard_.verdicts(0).id();
    lookout_ = look_out(client, job, [&client, id = id_](const std::string& why) {
      if (Result<v1::Job> now = client.get(id); now && now->state() == v1::JOB_STATE_QUEUED)
        complain(why);
    });
  }
  ~Attachment() { stream_.abort(); }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  [[nodiscard]] std::uint64_t id() const { return id_; }

  // One of these two must follow. They let go of a daemon that has stopped, and attach to the next.

  void keep_in_background() {
    receiver_ = std::jthread([this] {
      while (stream_.receive()) {
      }
    });
  }

  Result<v1::Job> await_outcome() {
    const Result<> heard = attempt([this] {
      while (heard_.outcomes().empty()) heard_ = stream_.receive().value().value();
    });
    if (!heard) return naming_unfinished(heard.error(), {id_});
    if (heard_.outcomes(0).has_error()) return heard_.outcomes(0).error();
    return heard_.outcomes(0).job();
  }

 private:
  static v1::SubmitStreamRequest options() {
    v1::SubmitStreamRequest request;
    request.set_report_outcomes(true);
    request.set_cancel_on_disconnect(true);
    request.set_will_read_output(true);
    return request;
  }

  JobStream stream_;
  v1::SubmitStreamResponse heard_;
  std::uint64_t id_ = 0;
  std::jthread receiver_;
  std::jthread lookout_;
};

int print_id(const Client& client, v1::JobSpec spec, const Options& options) {
  const v1::Job job = client.submit(std::move(spec), when_full(options.job)).value();
  print(options.json ? json_line(job) : fmt::format("{}\n", job.id()));
  warn_if_doomed(client, job);
  if (job.state() != v1::JOB_STATE_DISCARDED) return 0;
  complain(outcome_of(job));
  return exit_status_of(job);
}

}  // namespace

int run(const Client& client, const Options& options) {
  Attachment attachment(client, spec_from(client, options.job), options.job);
  attachment.keep_in_background();
  v1::ReadOutputRequest request;
  request.set_id(attachment.id());
  request.set_follow(true);
  request.set_attempt(1);
  request.set_cancel_on_disconnect(true);  // After a restart, this may be back before the stream.

  v1::Job job;
  std::uint32_t attempt = 1;
  const Result<> followed = client.read_output(request, [&](const v1::ReadOutputResponse& piece) {
    if (piece.has_job()) job = piece.job();
    if (!piece.has_job() && std::exchange(attempt, piece.attempt()) != piece.attempt()) {
      complain(fmt::format("job {}, attempt {}:", attachment.id(), attempt));
    }
    if (!options.json) print_output(piece);
  });
  if (!followed) throw Failure(naming_unfinished(followed.error(), {attachment.id()}));
  if (options.json) print(json_line(job));
  // A plain non-zero exit is the job's own to explain.
  if (!job.has_exit_code() || !job.error().empty()) complain(outcome_of(job));
  return exit_status_of(job);
}

int submit(const Client& client, const Options& options) {
  return print_id(client, spec_from(client, options.job), options);
}

int call(const Client& client, const Options& options) {
  JobOptions call = options.job;
  call.input = call.input.value_or("-");
  v1::JobSpec spec = SpecMaker(call, false).make_call({});
  if (call.detach) return print_id(client, std::move(spec), options);

  Attachment attachment(client, std::move(spec), call);
  const v1::Job job = attachment.await_outcome().value();
  const bool succeeded = job.state() == v1::JOB_STATE_SUCCEEDED;
  if (options.json) {
    print(json_line(client.with_whole_result(job).value()));
  } else if (succeeded) {
    print_result(client, job).value();
  }
  if (succeeded) return 0;
  complain(outcome_of(job));
  return job.state() == v1::JOB_STATE_DISCARDED ? exit_status_of(job) : kSomeJobDidNotSucceed;
}

}  // namespace poold::ctl
