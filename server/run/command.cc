#include "server/run/command.h"

#include <sys/mman.h>

#include "base/files.h"
#include "server/run/capture.h"

namespace poold {
namespace {

// A file rather than a pipe, so that nobody has to feed it while the job runs.
FileDescriptor file_holding(std::string_view input) {
  FileDescriptor file(memfd_create("stdin", MFD_CLOEXEC));
  if (!file) throw Failure(system_failure("cannot create the job's stdin", errno));
  write_all(file.get(), input, "the job's stdin");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

void launch(Shim& shim, const Invocation& invocation, const std::array<FileDescriptor, 2>& pipes) {
  std::vector streams{pipes[kStdout].get(), pipes[kStderr].get()};
  FileDescriptor input;
  if (!invocation.input.empty()) {
    input = file_holding(invocation.input);
    streams.push_back(input.get());
  }
  shim.launch(invocation, streams, STDIN_FILENO);
}

}  // namespace

Ending run_command(Shim& shim, const Invocation& invocation, Output& output,
                   const std::stop_token& stop, const StopRequest& request_stop) {
  Ending ending;
  despite_shortage(stop, [&] {
    Capture capture(invocation, output, request_stop);
    launch(shim, invocation, capture.take_write_ends());
    std::string output_error;
    {
      const std::stop_callback forward(stop, [&shim] { shim.stop(); });
      output_error = capture.run_until_readable(shim.descriptor());
    }
    ending = shim.collect(invocation);
    if (ending.error.empty()) ending.error = std::move(output_error);
  });
  return ending;
}

}  // namespace poold
