#include "server/run/shim.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "base/limits.h"
#include "base/sleep.h"
#include "base/text.h"

namespace poold {
namespace {

using shim::Report;
using namespace std::chrono_literals;

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

std::string encode(const Invocation& invocation, int third) {
  std::string message(sizeof(shim::Request), '\0');
  message.append(invocation.directory).push_back('\0');
  for (const std::string_view argument : invocation.argv) message.append(argument).push_back('\0');
  message += invocation.environment;
  const shim::Request request{
      .kind = shim::Request::Kind::kRun,
      .umask = invocation.umask,
      .uid = invocation.uid,
      .third_descriptor = third,
      .kill_grace_ms = std::chrono::ceil<std::chrono::milliseconds>(invocation.kill_grace).count(),
      .limits = invocation.limits,
      .argument_count = static_cast<std::uint32_t>(invocation.argv.size()),
      .string_bytes = static_cast<std::uint32_t>(message.size() - sizeof request)};
  std::memcpy(message.data(), &request, sizeof request);
  return message;
}

std::string explain(Report::Shortfall shortfall, const shim::Limits& limits) {
  if (shortfall == Report::Shortfall::kMemory) {
    return "it ran out of memory and was killed" +
           (limits.memory_bytes == 0 ? "" : "; its limit is " + format_size(limits.memory_bytes));
  }
  if (shortfall == Report::Shortfall::kProcesses && limits.processes != 0) {
    return fmt::format("it reached its limit of {} processes", limits.processes);
  }
  return {};
}

Ending interpret(const Report& report, const Invocation& invocation) {
  Ending ending;
  const std::string_view program = invocation.argv.front();
  switch (report.failed_step) {
    case Report::Step::kFork: throw Failure(system_failure("cannot fork", report.status));
    case Report::Step::kCgroup:
      throw Failure(system_failure("cannot make a cgroup", report.status));
    case Report::Step::kAccount:
      ending.error = system_failure("cannot change to its account", report.status).message();
      break;
    case Report::Step::kDirectory:
      ending.error = system_failure("cannot enter the directory " + in_quotes(invocation.directory),
                                    report.status)
                         .message();
      break;
    case Report::Step::kExec:
      ending.exit_code = report.status == ENOENT ? kNotFound : kNotExecutable;
      ending.error =
          report.status == ENOENT && program.find('/') == std::string_view::npos
              ? "cannot run " + in_quotes(program) + ": not found on the job's PATH"
              : system_failure("cannot run " + in_quotes(program), report.status).message();
      break;
    case Report::Step::kNone:
      if (WIFEXITED(report.status)) ending.exit_code = WEXITSTATUS(report.status);
      if (WIFSIGNALED(report.status)) ending.signal = WTERMSIG(report.status);
      ending.cpu_time = std::chrono::microseconds(report.cpu_microseconds);
      ending.peak_memory_bytes = static_cast<std::uint64_t>(report.peak_kibibytes) * kKiB;
      ending.error = explain(report.shortfall, invocation.limits);
  }
  return ending;
}

}  // namespace

bool despite_shortage(const std::stop_token& stop, const std::function<void()>& action) {
  constexpr Duration kLongestPause = 1s;
  for (Duration pause = 1ms; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const Result<> tried = attempt(action);
    if (tried) return true;
    if (pause < kLongestPause && 2 * pause >= kLongestPause) {
      spdlog::warn("a job is waiting to start: {}", tried.error().message());
    }
    sleep_unless_stopped(pause, stop);
  }
  return false;
}

Shim::Lease Shim::prepare(const std::stop_token& stop,
                          const std::function<void()>& before_waiting) {
  if (socket_) return Lease(this);
  before_waiting();
  if (!share_) share_ = launcher_.allowance().take(stop);
  Lease lease(this);
  return share_ && despite_shortage(stop, [this] { socket_ = launcher_.new_shim(); })
             ? std::move(lease)
             : nullptr;
}

void Shim::EndLease::operator()(Shim* shim) const {
  if (shim->socket_ && !shim->launcher_.allowance().is_scarce()) return;
  shim->socket_ = {};
  shim->share_ = {};
}

void Shim::launch(const Invocation& invocation, std::span<const int> streams, int third) {
  if (!socket_) socket_ = launcher_.new_shim();
  // Or a job of another account could not open /dev/stdout, which leads to its pipe.
  if (!launcher_.is_own(invocation.uid)) {
    for (const int pipe : streams.first(2)) fchmod(pipe, DEFFILEMODE);
  }
  const std::string message = encode(invocation, third);
  if (shim::send_bytes(socket_.get(), std::as_bytes(std::span(message)), streams)) return;
  const int error = errno;
  socket_ = {};
  throw Failure(system_failure("cannot reach the worker's shim", error));
}

void Shim::stop() const { shim::send(socket_.get(), shim::Request{}); }

Ending Shim::collect(const Invocation& invocation) {
  if (Report report; shim::receive(socket_.get(), report)) return interpret(report, invocation);
  socket_ = {};
  Ending ending;
  ending.error = "its parent process, poold-shim, was killed";
  return ending;
}

}  // namespace poold
