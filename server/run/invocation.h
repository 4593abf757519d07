#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "server/run/shim_protocol.h"

namespace poold {

/// A command with every default filled in. No string may hold a NUL.
struct Invocation {
  std::vector<std::string> argv;
  std::string environment;  ///< NAME=VALUE and a NUL for each variable.
  std::string directory;
  std::string_view input;
  mode_t umask = 0;
  uid_t uid = 0;
  shim::Limits limits;
  std::optional<Duration> timeout;
  Duration kill_grace{};
  std::uint64_t max_output = 0;

  bool operator==(const Invocation&) const = default;
};

/// The error of a job that has timed out.
[[nodiscard]] inline std::string ran_past(Duration timeout) {
  return "it ran past its timeout of " + format_duration(timeout);
}

/// How a command ended.
struct Ending {
  std::optional<int> exit_code;
  int signal = 0;
  std::string error;  ///< If set, it failed whatever its exit code.
  Duration cpu_time{};
  std::uint64_t peak_memory_bytes = 0;
};

}  // namespace poold
