#pragma once

#include <sys/types.h>

#include <span>

#include "server/run/shim_protocol.h"

namespace poold::shim {

/// Starts a job's process in a group of its own, and returns its id, or -1 if there is none.
/// If the program could not be started, `failure` says at which step.
pid_t spawn(const Request& request, std::span<char> strings,
            std::span<const FileDescriptor> streams, Report& failure);

}  // namespace poold::shim
