#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/job_spec.h"
#include "client/poolctl/options.h"

namespace poold::ctl {

/// Turns commands into job specs, by the job options and by what the caller's shell would give
/// them.
class SpecMaker {
 public:
  /// Reads `--stdin`, and throws Failure for an option that makes no sense.
  SpecMaker(const JobOptions& options, bool is_personal);

  [[nodiscard]] v1::JobSpec make(const std::vector<std::string>& argv) const;

  /// A call of the handler that the options name. `--stdin` replaces the payload.
  [[nodiscard]] v1::JobSpec make_call(std::string payload) const;

  /// Has make() leave the environment out from now on, and returns it, if it is UTF-8.
  [[nodiscard]] Variables take_shared_env();

  /// For a spec from a file. The options replace what it says, and the caller's shell fills gaps.
  [[nodiscard]] v1::JobSpec complete(v1::JobSpec spec) const;

 private:
  /// What a command inherits from a shell. A personal daemon's jobs get it, and no others.
  struct Shell {
    std::filesystem::path directory;
    Variables env;
    std::uint32_t umask = 0;
  };

  static Shell this_shell();
  [[nodiscard]] v1::JobSpec with_options(v1::JobSpec spec) const;
  [[nodiscard]] v1::RawCommand complete(v1::RawCommand command) const;

  v1::JobSpec overrides_;
  std::optional<std::int32_t> priority_;
  Text handler_;
  Text cwd_;
  Text input_;
  Variables env_;
  std::optional<Shell> shell_;
  v1::JobSpec blank_;  // complete(), but for argv.
};

}  // namespace poold::ctl
