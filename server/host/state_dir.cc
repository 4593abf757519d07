#include "server/host/state_dir.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <thread>

#include "base/digest.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/locations.h"
#include "base/text.h"
#include "server/host/lock_file.h"

namespace poold {

StateDir::StateDir(std::filesystem::path path) : path_(std::move(path)) {
  make_directories(path_);
  // Not the database itself: closing any descriptor of that would drop SQLite's own locks.
  lock_ = lock_or_refuse(path_ / "lock", path_);
  make_directories(outputs());
}

FileDescriptor StateDir::await_earlier_jobs() const {
  using namespace std::chrono_literals;
  constexpr int kTriesBeforeSayingSo = 200;
  FileDescriptor lock = open_file(path_ / "jobs.lock", O_RDWR | O_CREAT | O_NOFOLLOW);
  for (int tries = 1; flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == kTriesBeforeSayingSo)
      spdlog::warn("waiting for the processes of the last daemon's jobs to end");
    std::this_thread::sleep_for(5ms);
  }
  return lock;
}

std::filesystem::path StateDir::fresh_spool() const {
  std::filesystem::path spool = path_ / "spool";
  remove_all(spool);
  make_directories(spool);
  return spool;
}

std::string StateDir::node_name() const {
  utsname machine{};
  uname(&machine);
  const std::string_view host = machine.nodename;
  return printable(host.substr(0, host.find('.'))) + "-" +
         in_hex(sha256(std::string(host) + canonical(path_).native()).substr(0, 3));
}

std::string StateDir::identity() const {
  struct stat lock{};
  fstat(lock_.get(), &lock);
  return fmt::format("{} {} {}", lock.st_dev, lock.st_ino,
                     read_file("/proc/sys/kernel/random/boot_id", kKiB));
}

void StateDir::link_socket(const std::filesystem::path& socket) const {
  const std::filesystem::path link = path_ / kSocketLink;
  std::error_code clients_use_the_default;
  if (is_symlink(link)) remove(link, clients_use_the_default);
  create_symlink(socket, link, clients_use_the_default);
}

}  // namespace poold
