#include <fmt/core.h>
#include <sysexits.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "server/daemon.h"
#include "server/host/process.h"

namespace poold {
namespace {

struct Flags {
  std::optional<std::string> config;
  std::optional<std::string> state_dir;
  std::vector<std::string> listen;
  bool check_config = false;
};

// The flags, over the file, over the defaults.
Result<Config> configuration(const Flags& flags) {
  return attempt([&] {
    std::error_code unreadable;
    const std::filesystem::path file = flags.config.value_or(personal_config_file());
    Config config = flags.config || exists(file, unreadable) || unreadable
                        ? load_config(file).value()
                        : Config();
    if (flags.state_dir) config.state_dir = std::filesystem::absolute(*flags.state_dir);
    if (!flags.listen.empty()) config.sockets.clear();
    for (const std::string& address : flags.listen) {
      config.sockets.push_back(parse_address(address).value());
    }
    for (const auto& socket : config.sockets) {
      parse_address("unix:" + socket.native()).value();  // The default may be too long as well.
      if (std::ranges::count(config.sockets, socket) > 1) {
        throw Failure(invalid_argument("listen has " + in_quotes(socket.native()) + " twice"));
      }
    }
    return config;
  });
}

int complain(std::string_view message, int status) {
  fmt::print(stderr, "poold: {}\n", message);
  return status;
}

int run(int argc, char** argv) {
  Flags flags;
  CLI::App app("Runs jobs for poolctl and other gRPC clients. It stays in the foreground.",
               "poold");
  const auto not_empty = [](const std::string& value) { return value.empty() ? "is empty" : ""; };
  app.set_version_flag("--version", "poold " POOLD_VERSION);
  app.add_option("--config", flags.config, "Default: ~/.config/poold/poold.toml, if it exists")
      ->type_name("FILE")
      ->check(not_empty);
  app.add_option("--state-dir", flags.state_dir,
                 "Where jobs are kept. Default: ~/.local/state/poold")
      ->type_name("DIR")
      ->check(not_empty);
  app.add_option("--listen", flags.listen, "unix:PATH, as often as needed")->type_name("ADDRESS");
  app.add_flag("--check-config", flags.check_config, "Check the configuration, and exit");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked_for_help) {
    return app.exit(asked_for_help);
  } catch (const CLI::ParseError& error) {
    return complain(printable(error.what()) + "; see poold --help", EX_USAGE);
  }

  Result<Config> config = configuration(flags);
  if (!config) return complain(config.error().message(), EX_CONFIG);
  if (flags.check_config) {
    fmt::print("the configuration is valid\n");
  } else {
    run_daemon(config.value(), [&flags] { return configuration(flags); });
  }
  return EX_OK;
}

}  // namespace
}  // namespace poold

int main(int argc, char** argv) {
  try {
    poold::prepare_process();
    return poold::run(argc, argv);
  } catch (const std::exception& error) {
    return poold::complain(error.what(), EXIT_FAILURE);
  }
}
