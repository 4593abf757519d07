#pragma once

#include <string>

#include "base/address.h"

namespace poold {

/// The socket of this user's personal daemon if they have ever had one, else the system service's.
[[nodiscard]] Address default_address();

/// A daemon, and what it takes to be let in. A Unix socket needs nothing but its address.
struct Endpoint {
  Address address = default_address();
  std::string token = {};
  // These are PEM text, and not the names of files.
  std::string ca = {};  ///< What vouches for the daemon. Empty for the system's authorities.
  std::string cert = {};
  std::string cert_key = {};
  /// Other daemons with the same store, to go on with when this one cannot.
  std::vector<Address> fallbacks = {};

  /// All the addresses, as parse_addresses() reads them.
  [[nodiscard]] std::string text() const;
  /// Whether they are all Unix sockets.
  [[nodiscard]] bool is_local() const;

  /// Always, but for a Unix socket, or for loopback with no `ca` or `cert`.
  [[nodiscard]] bool uses_tls() const {
    return !address.is_unix() && (!address.is_loopback() || !ca.empty() || !cert.empty());
  }
};

}  // namespace poold
