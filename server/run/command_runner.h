#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "base/units.h"
#include "poold/v1/job.pb.h"
#include "server/run/launcher.h"
#include "server/run/output.h"

namespace poold {

/// A command with every default filled in. No string may hold a NUL.
struct Invocation {
  std::vector<std::string> argv;
  std::string environment;  ///< NAME=VALUE and a NUL for each variable.
  std::string directory;
  std::string_view input;
  mode_t umask = 0;
  std::optional<Duration> timeout;
  Duration kill_grace{};
  std::uint64_t max_output = 0;
};

/// How a command ended.
struct Ending {
  std::optional<int> exit_code;
  int signal = 0;
  std::string error;  ///< If set, it failed whatever its exit code.
  Duration cpu_time{};
  std::uint64_t peak_memory_bytes = 0;
};

/// Asks for the running job to be stopped and end in this state, with this explanation.
using StopRequest = std::function<void(v1::JobState, std::string)>;

/// Runs one worker's commands, through a shim that it keeps between them.
class CommandRunner {
  struct EndLease {
    void operator()(CommandRunner* runner) const;
  };

 public:
  /// For one command. When it ends, the shim is kept only if others can spare its descriptors.
  using Lease = std::unique_ptr<CommandRunner, EndLease>;

  explicit CommandRunner(Launcher& launcher) : launcher_(launcher) {}

  /// Gets a shim. While the machine is short of descriptors or processes it waits, having called
  /// `before_waiting`. Null if `stop` comes first.
  [[nodiscard]] Lease prepare(const std::stop_token& stop,
                              const std::function<void()>& before_waiting);

  /// Needs a lease. Blocks until the command has no process left, and its output is durable.
  ///
  /// Only `stop` ever signals the command. On a timeout or too much output this calls
  /// `request_stop`, so that the reason can be committed first. While the machine is short of
  /// processes or descriptors, it waits.
  Ending run(const Invocation& invocation, Output& output, const std::stop_token& stop,
             const StopRequest& request_stop);

 private:
  Ending run_once(const Invocation& invocation, Output& output, const std::stop_token& stop,
                  const StopRequest& request_stop);

  Launcher& launcher_;
  Allowance::Share share_;
  FileDescriptor shim_;
};

}  // namespace poold
