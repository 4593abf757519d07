#include "client/endpoint.h"

#include <algorithm>

#include "base/locations.h"

namespace poold {

Address default_address() {
  std::error_code absent;
  const std::filesystem::path state_dir = personal_state_dir();
  std::filesystem::path linked = read_symlink(state_dir / kSocketLink, absent);
  if (!absent) return {.socket = std::move(linked)};
  std::filesystem::path personal = personal_socket();
  const bool has_had_one = exists(state_dir, absent) || exists(personal.parent_path(), absent);
  return {.socket = has_had_one ? personal : kSystemSocket};
}

std::string Endpoint::text() const {
  std::string all = address.text();
  for (const Address& fallback : fallbacks) all += "," + fallback.text();
  return all;
}

bool Endpoint::is_local() const {
  return address.is_unix() && std::ranges::all_of(fallbacks, &Address::is_unix);
}

}  // namespace poold
