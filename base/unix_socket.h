#pragma once

#include <sys/socket.h>

#include <filesystem>
#include <utility>

#include "base/file_descriptor.h"

namespace poold {

/// Connects to a path that parse_address() gave. Sets errno and returns no descriptor on failure.
[[nodiscard]] FileDescriptor connect_to(const std::filesystem::path& socket_path);

/// Throws Failure.
[[nodiscard]] std::pair<FileDescriptor, FileDescriptor> socket_pair();

/// Who is at the other end of a connected socket. On failure, nobody: every id is -1.
[[nodiscard]] ucred peer_of(int socket);

}  // namespace poold
