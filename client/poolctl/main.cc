#include <grpc/grpc.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/command_line.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/servers.h"

namespace poold::ctl {
namespace {

// gRPC would print its own account of a failed handshake beside ours. Jobs get this environment.
void start_grpc_quietly() {
  constexpr const char* kVariable = "GRPC_VERBOSITY";
  if (std::getenv(kVariable) != nullptr) return;
  setenv(kVariable, "NONE", 0);
  grpc_init();
  unsetenv(kVariable);
}

// It exits with the client still open: shutting gRPC down takes longer than most commands do.
[[noreturn]] void run_and_exit(Command command, const Options& options) {
  Endpoint endpoint = chosen_endpoint(options.server);
  if (!endpoint.is_local() || !endpoint.fallbacks.empty()) start_grpc_quietly();
  const Client client(std::move(endpoint),
                      options.patience ? argument("--patience", parse_duration(*options.patience))
                                       : Patience::kDefault);
  std::signal(SIGPIPE, SIG_DFL);  // Whatever was inherited, a closed pipe ends poolctl quietly.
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
