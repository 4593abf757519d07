#include "server/jobs/runner.h"

#include <system_error>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "server/jobs/invocation.h"
#include "server/run/command.h"

namespace poold {
namespace {

thread_local Runner* this_workers_runner = nullptr;

bool is_resident(const PoolConfig* pool) {
  return pool != nullptr && pool->handler && !pool->handler->function;
}

HandlerReply call_function(const HandlerFunction& function, std::string_view payload,
                           const std::stop_token& stop) {
  try {
    return {.kind = HandlerReply::Kind::kResult, .data = function(payload, stop)};
  } catch (const std::exception& error) {
    return {.kind = HandlerReply::Kind::kError, .data = error.what()};
  } catch (...) {
    return {.data = "its handler threw something that is not a std::exception"};
  }
}

// All of it is the job's stderr.
std::string summary_of(std::string_view message) {
  constexpr std::size_t kLongest = 1000;
  while (message.ends_with('\n')) message.remove_suffix(1);
  if (message.empty()) return "its handler gave an error with no message";
  return printable(message.substr(0, kLongest)) + (message.size() > kLongest ? "..." : "");
}

}  // namespace

void JobTask::operator()(const TaskContext& context) const {
  this_workers_runner->run(job, context);
}

Runner::Runner(Pool& pool, Supervisor& supervisor, Uploads& uploads, Launcher& launcher)
    : pool_(pool), supervisor_(supervisor), uploads_(uploads), launcher_(launcher) {
  this_workers_runner = this;
  if (pool_.residence().has_program())
    std::ignore = start_resident();  // Its first job tries again.
}

Runner::~Runner() {
  if (resident_) pool_.departures().add(std::move(resident_));
  this_workers_runner = nullptr;
}

void Runner::run(const JobPtr& job, const TaskContext& context) {
  if (job->is_call) {
    run_call(job, context);
  } else {
    run_command(job, context);
  }
}

void Runner::run_command(const JobPtr& job, const TaskContext& context) {
  const Shim::Lease lease = shim_.prepare(context.stop_token(), flush_);
  if (!lease) return;  // The daemon is stopping, and the job stays queued.
  const std::optional<Clearance> clearance = supervisor_.clear(job);
  if (!clearance) return;
  const Run& run = clearance->run;
  Ending ending = poold::run_command(shim_, invocation_of(run, *clearance->pool),
                                     *clearance->output, clearance->stop,
                                     std::bind_front(&Supervisor::request_stop, &supervisor_, run));
  if (const Result<> sent = uploads_.finish(run, clearance->output); !sent && ending.error.empty())
    ending.error = sent.error().message();
  context.mark_finishing();
  supervisor_.report(run, std::move(ending));
}

void Runner::run_call(const JobPtr& job, const TaskContext& context) {
  pool_.refresh(config_);
  if (is_resident(config_.get()) && !await_resident(job, context.stop_token())) return;
  pool_.refresh(config_);

  std::optional<std::stop_token> stop;
  Run run{.job = job};
  if (config_ && config_->is_idempotent()) stop = supervisor_.clear_in_haste(job);
  const bool is_hasty = stop.has_value();
  if (!is_hasty) {
    std::optional<Clearance> clearance = supervisor_.clear(job);
    if (!clearance) return;
    config_ = std::move(clearance->pool);
    stop = std::move(clearance->stop);
    run = std::move(clearance->run);
  }
  CallEnding ending = ending_of(call(*run.job, *stop), run);
  context.mark_finishing();
  supervisor_.report(run, std::move(ending), is_hasty);
}

Result<> Runner::start_resident() {
  try {
    if (!resident_) resident_ = std::make_unique<Resident>(pool_.residence(), launcher_);
    return {};
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread", error.code().value());
  }
}

// False if the job stays queued. Another worker's process may be sound, so it goes back meanwhile.
bool Runner::await_resident(const JobPtr& job, const std::stop_token& stop) {
  const auto start = [this] {
    supervisor_.flush();
    start_resident().value();
  };
  if (!resident_ && !despite_shortage(stop, start)) return false;
  while (!resident_->await_ready(stop, flush_)) {
    if (stop.stop_requested()) return false;
    if (!pool_.residence().has_program()) {
      supervisor_.put_back(job);  // Which sets it aside, or finds the pool paused.
      return false;
    }
    const bool is_draining = pool_.executor().is_shutdown();
    if (is_draining && resident_->keeps_failing()) return false;  // Or the daemon would never stop.
    if (!is_draining) supervisor_.put_back(job);
    resident_->await_next_try(stop);
    if (!is_draining) return false;
  }
  return true;
}

HandlerReply Runner::call(const Job& job, const std::stop_token& stop) {
  if (const HandlerFunction& function = config_->handler->function) {
    return call_function(function, job.input, stop);
  }
  if (!resident_ && !despite_shortage(stop, [this] { start_resident().value(); })) return {};
  return resident_->call(job.id(), job.input, stop);
}

Result<> Runner::keep_in_file(const Run& run, Stream stream, std::string_view data) const {
  const auto output = supervisor_.files().open(run.job->id(), run.attempt);
  Result<> kept = attempt([&] {
    output->append(stream, data);
    output->seal();
    uploads_.finish(run, output).value();
  });
  if (!kept) Output::remove_files(output->stem());
  return kept;
}

CallEnding Runner::ending_of(HandlerReply reply, const Run& run) const {
  using enum HandlerReply::Kind;
  const std::uint64_t size = reply.data.size();
  if (const std::uint64_t most = std::min<std::uint64_t>(limits::kDataBytes, config_->max_output);
      reply.kind != kMishap && size > most) {
    reply = oversized_reply(size, most);
  }
  const Stream stream = reply.kind == kResult ? kStdout : kStderr;
  const bool needs_file = reply.kind != kMishap && size > limits::kResultInReplyBytes;
  if (needs_file) {
    if (const Result<> kept = keep_in_file(run, stream, reply.data); !kept)
      reply = {.data = kept.error().message()};
  }

  CallEnding ending;
  ending.time = Time::clock::now();
  if (reply.kind == kMishap) {
    ending.error = std::move(reply.data);
    return ending;
  }
  ending.has_result = reply.kind == kResult;
  ending.error_is_the_handlers = reply.kind == kError;
  if (reply.kind == kError) ending.error = summary_of(reply.data);
  ending.sizes[stream] = size;
  if (!needs_file) ending.output[stream] = std::move(reply.data);
  return ending;
}

}  // namespace poold
