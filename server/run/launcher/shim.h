#pragma once

#include "base/file_descriptor.h"
#include "server/run/launcher/charter.h"

namespace poold::shim {

/// Runs one worker's jobs, one at a time, until the daemon closes the socket. Since this process
/// is a subreaper, all its descendants belong to the current job. Every signal must be blocked.
void serve(FileDescriptor daemon, const Charter& charter);

}  // namespace poold::shim
