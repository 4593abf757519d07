#include "base/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "unix:";

Result<Address> socket_at(const fs::path& written) {
  constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
  fs::path path = fs::absolute(written).lexically_normal();
  if (path.native().size() > kLongestPath) {
    return invalid_argument(fmt::format("the socket path {} has {} bytes, and the limit is {}",
                                        in_quotes(path.native()), path.native().size(),
                                        kLongestPath));
  }
  return Address{.socket = std::move(path)};
}

bool is_host_name(std::string_view host) {
  return !host.empty() && std::ranges::all_of(host, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  });
}

}  // namespace

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return host.find('\0') == std::string::npos && (inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
                                                  inet_pton(AF_INET6, host.c_str(), &parsed) == 1);
}

bool Address::is_loopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

std::string Address::text() const {
  if (is_unix()) return std::string(kScheme) + socket.native();
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<std::vector<Address>> parse_addresses(std::string_view text) {
  std::vector<Address> addresses;
  for (bool is_last = false; !is_last;) {
    // A socket's path may have commas of its own. Every address has a colon.
    std::size_t end = text.find(',');
    if (text.starts_with(kScheme) && end != std::string_view::npos) {
      const std::size_t colon = text.find(':', end);
      end = colon == std::string_view::npos ? colon : text.rfind(',', colon);
    }
    Result<Address> address = parse_address(text.substr(0, end));
    if (!address) return address.error();
    addresses.push_back(std::move(address).value());
    is_last = end == std::string_view::npos;
    if (!is_last) text.remove_prefix(std::min(text.find_first_not_of(' ', end + 1), text.size()));
  }
  return addresses;
}

Result<Address> parse_address(std::string_view text, const fs::path& base) {
  if (text.starts_with(kScheme) && text != kScheme)
    return socket_at(base / text.substr(kScheme.size()));

  const std::size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const bool in_brackets = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  Address address{.host = std::string(in_brackets ? host.substr(1, host.size() - 2) : host)};
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), address.port);
  if (error != std::errc() || end != port.data() + port.size() ||
      !(in_brackets ? is_ip_address(address.host) : is_host_name(host))) {
    return invalid_argument(in_quotes(text) +
                            " is not an address of the form unix:PATH or HOST:PORT");
  }
  return address;
}

}  // namespace poold
