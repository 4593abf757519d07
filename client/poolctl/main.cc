#include <absl/synchronization/mutex.h>

#include <cstdlib>

#include "base/files.h"
#include "base/locations.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/command_line.h"
#include "client/poolctl/exit_status.h"

namespace poold::ctl {
namespace {

std::filesystem::path chosen_socket(const Options& options) {
  if (options.system && options.server) {
    throw Failure(invalid_argument("--system and --server name two daemons; give one"));
  }
  if (options.system) return kSystemSocket;
  const char* const variable = std::getenv("POOLD_SERVER");
  const std::string address = options.server.value_or(variable == nullptr ? "" : variable);
  return parse_address(address.empty() ? "unix:" + default_socket().native() : address).value();
}

// It exits with the client still open: shutting gRPC down takes longer than most commands do.
[[noreturn]] void run_and_exit(Command command, const Options& options) {
  // Debian's Abseil looks for deadlocks, which is slow and has aborted programs inside gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const Client client(chosen_socket(options),
                      options.patience ? argument("--patience", parse_duration(*options.patience))
                                       : Patience::kDefault);
  try {
    std::_Exit(command(client, options));
  } catch (const Failure& failure) {
    std::_Exit(report(failure.error()));
  }
}

}  // namespace
}  // namespace poold::ctl

int main(int argc, char** argv) {
  namespace ctl = poold::ctl;
  try {
    poold::fill_standard_descriptors();
    ctl::Options options;
    const ctl::Command command = ctl::parse_command_line({argv, argv + argc}, options);
    if (command != nullptr) ctl::run_and_exit(command, options);
    return EXIT_SUCCESS;
  } catch (const poold::Failure& failure) {
    return ctl::report(failure.error());
  } catch (const std::exception& error) {
    return ctl::report(poold::make_error(poold::v1::ERROR_REASON_INTERNAL, error.what()));
  }
}
