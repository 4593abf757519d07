#include "client/endpoint.h"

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

}  // namespace poold
