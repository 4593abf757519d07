#include "server/host/state_dir.h"

#include "base/files.h"
#include "base/locations.h"
#include "server/host/lock_file.h"

namespace poold {

StateDir::StateDir(std::filesystem::path path) : path_(std::move(path)) {
  make_directories(path_);
  // Not the database itself: closing any descriptor of that would drop SQLite's own locks.
  lock_ = lock_or_refuse(path_ / "lock", path_);
  make_directories(outputs());
}

void StateDir::link_socket(const std::filesystem::path& socket) const {
  const std::filesystem::path link = path_ / kSocketLink;
  std::error_code clients_use_the_default;
  if (is_symlink(link)) remove(link, clients_use_the_default);
  create_symlink(socket, link, clients_use_the_default);
}

}  // namespace poold
