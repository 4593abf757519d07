#include "server/run/command_runner.h"

#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "base/files.h"
#include "base/text.h"
#include "server/run/capture.h"
#include "server/run/shim_protocol.h"

namespace poold {
namespace {

using shim::Report;
using namespace std::chrono_literals;

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

// A file rather than a pipe, so that nobody has to feed it while the job runs.
FileDescriptor file_holding(std::string_view input) {
  FileDescriptor file(memfd_create("stdin", MFD_CLOEXEC));
  if (!file) throw Failure(system_failure("cannot create the job's stdin", errno));
  write_all(file.get(), input, "the job's stdin");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string encode(const Invocation& invocation) {
  std::string message(sizeof(shim::Request), '\0');
  message.append(invocation.directory).push_back('\0');
  for (const std::string_view argument : invocation.argv) message.append(argument).push_back('\0');
  message += invocation.environment;
  const shim::Request request{
      .kind = shim::Request::Kind::kRun,
      .umask = invocation.umask,
      .kill_grace_ms = std::chrono::ceil<std::chrono::milliseconds>(invocation.kill_grace).count(),
      .argument_count = static_cast<std::uint32_t>(invocation.argv.size()),
      .string_bytes = static_cast<std::uint32_t>(message.size() - sizeof request)};
  std::memcpy(message.data(), &request, sizeof request);
  return message;
}

bool launch(int shim, const Invocation& invocation, const std::array<FileDescriptor, 2>& pipes) {
  std::vector descriptors{pipes[kStdout].get(), pipes[kStderr].get()};
  FileDescriptor input;
  if (!invocation.input.empty()) {
    input = file_holding(invocation.input);
    descriptors.push_back(input.get());
  }
  const std::string message = encode(invocation);
  return shim::send_bytes(shim, std::as_bytes(std::span(message)), descriptors);
}

Ending interpret(const Report& report, const Invocation& invocation) {
  Ending ending;
  const std::string_view program = invocation.argv.front();
  switch (report.failed_step) {
    case Report::Step::kFork: throw Failure(system_failure("cannot fork", report.status));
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
  }
  return ending;
}

void sleep_unless_stopped(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

// Tries until `action` does not throw Failure. False if `stop` comes first.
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

}  // namespace

CommandRunner::Lease CommandRunner::prepare(const std::stop_token& stop,
                                            const std::function<void()>& before_waiting) {
  if (shim_) return Lease(this);
  before_waiting();
  if (!share_) share_ = launcher_.allowance().take(stop);
  Lease lease(this);
  return share_ && despite_shortage(stop, [this] { shim_ = launcher_.new_shim(); })
             ? std::move(lease)
             : nullptr;
}

void CommandRunner::EndLease::operator()(CommandRunner* runner) const {
  if (runner->shim_ && !runner->launcher_.allowance().is_scarce()) return;
  runner->shim_ = {};
  runner->share_ = {};
}

Ending CommandRunner::run(const Invocation& invocation, Output& output, const std::stop_token& stop,
                          const StopRequest& request_stop) {
  Ending ending;
  despite_shortage(stop, [&] { ending = run_once(invocation, output, stop, request_stop); });
  return ending;
}

// Throws Failure only if the command has not started.
Ending CommandRunner::run_once(const Invocation& invocation, Output& output,
                               const std::stop_token& stop, const StopRequest& request_stop) {
  if (!shim_) shim_ = launcher_.new_shim();
  Capture capture(invocation, output, request_stop);
  if (!launch(shim_.get(), invocation, capture.take_write_ends())) {
    const int error = errno;
    shim_ = {};
    throw Failure(system_failure("cannot reach the worker's shim", error));
  }

  std::string output_error;
  {
    const std::stop_callback forward(stop, [this] { shim::send(shim_.get(), shim::Request{}); });
    output_error = capture.run_until_readable(shim_.get());
  }

  Ending ending;
  if (Report report; shim::receive(shim_.get(), report)) {
    ending = interpret(report, invocation);
    if (ending.error.empty()) ending.error = std::move(output_error);
  } else {
    shim_ = {};
    ending.error = "its parent process, poold-shim, was killed";
  }
  return ending;
}

}  // namespace poold
