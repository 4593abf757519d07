#include <fmt/core.h>
#include <sysexits.h>

#include <CLI/CLI.hpp>

#include "base/files.h"
#include "base/text.h"
#include "poold/server.h"
#include "server/daemon.h"
#include "server/flags.h"
#include "server/host/certificate.h"
#include "server/host/process.h"
#include "server/rpc/connections.h"
#include "server/run/launcher.h"

namespace poold {
namespace {

int complain(std::string_view message, int status) {
  fmt::print(stderr, "{}poold: {}\n", error_line_prefix(), message);
  return status;
}

// The exit status, if there is nothing more to do.
std::optional<int> parse(int argc, char** argv, Flags& flags) {
  CLI::App app("Runs jobs for poolctl and other gRPC clients. It stays in the foreground.",
               "poold");
  const auto not_empty = [](const std::string& value) { return value.empty() ? "is empty" : ""; };
  const auto add = [&](const char* name, const char* type, auto& target, const char* help) {
    app.add_option(name, target, help)->type_name(type)->check(not_empty);
  };
  app.set_version_flag("--version", "poold " POOLD_VERSION);
  add("--config", "FILE", flags.config, "Default: ~/.config/poold/poold.toml, if it exists");
  add("--state-dir", "DIR", flags.state_dir, "Where jobs are kept. Default: ~/.local/state/poold");
  add("--listen", "ADDRESS", flags.listen, "unix:PATH or HOST:PORT, as often as needed");
  app.add_flag("--system", flags.system,
               "Use the system service's files, socket and account for jobs");
  app.add_flag("--check-config", flags.check_config, "Check the configuration, and exit");
  add("--make-certificate", "HOST", flags.certificate_hosts,
      "Make a TLS certificate for these names or addresses, print it, and exit");
  try {
    app.parse(argc, argv);
    return {};
  } catch (const CLI::Success& asked_for_help) {
    return app.exit(asked_for_help);
  } catch (const CLI::ParseError& error) {
    return complain(printable(error.what()) + "; see poold --help", EX_USAGE);
  }
}

int certify(const Flags& flags, const std::vector<Handler>& handlers) {
  const Result<> made = attempt([&] {
    const TlsConfig files = tls_files(configuration(flags, handlers));
    make_certificate(files, flags.certificate_hosts);
    fmt::print("{}", read_file(files.cert, kMiB));
    complain(
        fmt::format("made {}, which takes effect at the next start; clients need a copy, for --ca",
                    printable(files.cert.native())),
        EX_OK);
  });
  return made ? EX_OK : complain(made.error().message(), EX_CONFIG);
}

int run(int argc, char** argv, const std::vector<Handler>& handlers,
        const std::filesystem::path& launcher) {
  Flags flags;
  if (const std::optional<int> status = parse(argc, argv, flags)) return *status;
  if (!flags.certificate_hosts.empty()) return certify(flags, handlers);

  const auto read_config = [&] { return configuration_to_serve(flags, handlers); };
  Result<Config> config = read_config();
  if (!config) return complain(config.error().message(), EX_CONFIG);
  if (flags.check_config) {
    fmt::print("the configuration is valid\n");
    return EX_OK;
  }
  const std::filesystem::path nearby = Launcher::beside_this_program();
  run_daemon(config.value(), read_config, launcher.empty() || exists(nearby) ? nearby : launcher);
  return EX_OK;
}

}  // namespace

int serve(int argc, char** argv, const std::vector<Handler>& handlers, const char* launcher) {
  try {
    rpc::keep_descriptor_names();
    prepare_process();
    return run(argc, argv, handlers, launcher);
  } catch (const std::exception& error) {
    return complain(error.what(), EXIT_FAILURE);
  }
}

}  // namespace poold
