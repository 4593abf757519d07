#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace poold {

/// What the kernel says of the other end of a connection.
struct Peer {
  std::string origin;        ///< "uid 1000", or an IP address.
  std::optional<uid_t> uid;  ///< On a Unix socket.
  std::vector<gid_t> groups;
};

}  // namespace poold
