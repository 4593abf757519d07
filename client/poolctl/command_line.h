#pragma once

#include <span>

#include "client/poolctl/commands.h"

namespace poold::ctl {

/// Fills `options` in and returns the subcommand, or null if it has printed help or the version.
/// Throws Failure.
Command parse_command_line(std::span<char*> arguments, Options& options);

}  // namespace poold::ctl
