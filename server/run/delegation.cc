#include "server/run/delegation.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/result.h"
#include "base/text.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

void require(bool condition, std::string otherwise) {
  if (!condition) throw Failure(make_error(v1::ERROR_REASON_CANNOT_ENFORCE, std::move(otherwise)));
}

void set(const fs::path& file, std::string_view value) {
  write_all(open_file(file, O_WRONLY).get(), value, file.native());
}

fs::path own_cgroup() {
  const fs::path root = "/sys/fs/cgroup";
  struct statfs mounted{};
  require(statfs(root.c_str(), &mounted) == 0 && mounted.f_type == CGROUP2_SUPER_MAGIC,
          "this machine does not use cgroup v2");
  constexpr std::string_view kUnified = "\n0::/";
  const std::string lines = "\n" + read_file("/proc/self/cgroup", kMiB);
  const std::size_t start = lines.find(kUnified) + kUnified.size();
  return root / lines.substr(start, lines.find('\n', start) - start);
}

fs::path claim_own_cgroup() {
  fs::path directory = own_cgroup();
  require(read_file(directory / "cgroup.procs", limits::kDataBytes) ==
                  std::to_string(getpid()) + "\n" &&
              access(directory.c_str(), W_OK) == 0,
          "the daemon has no cgroup of its own; run it as a systemd service with Delegate=yes");
  require(
      exists(directory / "cgroup.kill") && syscall(SYS_clone3, nullptr, 0) < 0 && errno == EINVAL,
      "the daemon needs Linux 5.14 or later, and to be allowed clone3");
  // A cgroup that has processes cannot hand controllers down.
  make_directories(directory / "daemon");
  set(directory / "daemon/cgroup.procs", "0");
  return directory;
}

}  // namespace

Delegation Delegation::take() {
  Delegation taken;
  Result<fs::path> claimed = attempt(claim_own_cgroup);
  if (!claimed) {
    taken.why_none = claimed.error().message();
    return taken;
  }
  taken.directory = claimed.value();
  taken.why_none =
      "its controller has not been delegated to " + printable(taken.directory.native());
  for (const std::string controller : {"cpu", "memory", "pids"}) {
    if (attempt([&] { set(taken.directory / "cgroup.subtree_control", "+" + controller); })) {
      taken.controllers.insert(controller);
    }
  }
  return taken;
}

}  // namespace poold
