#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "poold/v1/job.pb.h"
#include "server/run/output.h"
#include "server/run/shim.h"

namespace poold {

/// Asks for the running job to be stopped and end in this state, with this explanation.
using StopRequest = std::function<void(v1::JobState, std::string)>;

/// Blocks until the command has no process left, and its output is durable. Needs a lease on
/// `shim`.
///
/// Only `stop` ever signals the command. On a timeout or too much output this calls `request_stop`,
/// so that the reason can be committed first. While the machine is short of processes or
/// descriptors, it waits.
Ending run_command(Shim& shim, const Invocation& invocation, Output& output,
                   const std::stop_token& stop, const StopRequest& request_stop);

}  // namespace poold
