#include "base/unix_socket.h"

#include <sys/un.h>

#include <array>

#include "base/result.h"

namespace poold {

FileDescriptor connect_to(const std::filesystem::path& socket_path) {
  errno = ENOENT;
  if (socket_path.empty()) return {};
  FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socket_path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  if (!connection ||
      connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return connection;
}

std::pair<FileDescriptor, FileDescriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure(system_failure("cannot create a socket pair", errno));
  }
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

ucred peer_of(int socket) {
  ucred peer{.pid = -1, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace poold
