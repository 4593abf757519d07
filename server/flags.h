#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/config/config.h"

namespace poold {

/// poold's command line.
struct Flags {
  std::optional<std::string> config;
  std::optional<std::string> state_dir;
  std::vector<std::string> listen;
  std::vector<std::string> certificate_hosts;
  bool system = false;
  bool check_config = false;
};

/// The flags, over the file, over the defaults. Throws Failure.
Config configuration(const Flags& flags, const std::vector<Handler>& handlers);

/// The files that the config names, or else those that --make-certificate puts in the state
/// directory.
[[nodiscard]] TlsConfig tls_files(const Config& config);

/// The same, with TLS settled. Refuses what would be unsafe to serve.
Result<Config> configuration_to_serve(const Flags& flags, const std::vector<Handler>& handlers);

}  // namespace poold
