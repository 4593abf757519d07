#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <set>

#include "base/file_descriptor.h"

// For a subreaper, whose descendants cannot leave its tree.
namespace poold::shim {

/// Makes this process a subreaper, and returns a descriptor that is readable when a child has
/// ended. SIGCHLD must be blocked.
[[nodiscard]] FileDescriptor adopt_orphans();

/// Makes that descriptor unreadable until the next child ends.
void acknowledge(const FileDescriptor& child_ended);

/// Signals every descendant, except the `spared` children and theirs.
void signal_descendants(std::initializer_list<int> signals, const std::set<pid_t>& spared = {});

}  // namespace poold::shim
