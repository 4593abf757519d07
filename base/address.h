#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace poold {

/// Where a daemon listens: a Unix socket, or a host and a port.
struct Address {
  std::filesystem::path socket = {};
  std::string host = {};
  std::uint16_t port = 0;

  [[nodiscard]] bool is_unix() const { return !socket.empty(); }
  /// Judged by its text, without asking a name server.
  [[nodiscard]] bool is_loopback() const;
  /// As it is written.
  [[nodiscard]] std::string text() const;

  bool operator==(const Address&) const = default;
};

/// Reads `unix:PATH`, `HOST:PORT` or `[IPV6]:PORT`. A relative PATH starts at `base`.
Result<Address> parse_address(std::string_view text, const std::filesystem::path& base = {});

/// Reads one or more, with commas between.
Result<std::vector<Address>> parse_addresses(std::string_view text);

[[nodiscard]] bool is_ip_address(const std::string& host);

}  // namespace poold
