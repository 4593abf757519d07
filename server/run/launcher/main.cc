// poold-launcher: forks a shim for each of the daemon's workers.
//
// The daemon starts it with every signal blocked, no environment, /dev/null as stdin, and its
// socket at kLauncherSocket. Its arguments are a Charter.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/poll.h"
#include "server/run/launcher/job_cgroup.h"
#include "server/run/launcher/process_tree.h"
#include "server/run/launcher/shim.h"
#include "server/run/shim_protocol.h"

namespace poold::shim {
namespace {

class Nursery {
 public:
  explicit Nursery(const Charter& charter) : charter_(charter) {}

  /// Returns a socket in each new shim. In the launcher it returns none, once the daemon has gone
  /// and every shim and job has ended.
  FileDescriptor run() {
    while (reap() || daemon_) {
      std::array events{readable(child_ended_.get()), readable(daemon_.get())};
      poll_until(events);
      acknowledge(child_ended_);
      if (events[1].revents == 0) continue;
      if (FileDescriptor socket = fork_shim()) return socket;
    }
    return {};
  }

 private:
  // If the fork fails, the socket closes, and the daemon asks again later.
  FileDescriptor fork_shim() {
    std::vector<FileDescriptor> sockets;
    if (std::byte request{}; !receive(daemon_.get(), request, &sockets)) daemon_ = {};
    if (sockets.empty()) return {};
    const pid_t shim = fork();
    if (shim == 0) return std::move(sockets.front());
    if (shim > 0) shims_.insert(shim);
    return {};
  }

  // False if there are no children. A shim that was killed leaves its job's processes to us.
  bool reap() {
    bool has_orphans = false;
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      const bool was_shim = shims_.erase(child) == 1;
      has_orphans |= !was_shim || status != 0;
      if (was_shim && status != 0) killed_shims_.insert(child);
    }
    std::erase_if(killed_shims_, [this](pid_t shim) {
      JobCgroup left_behind(charter_.cgroup, shim);
      left_behind.kill();
      return left_behind.remove();
    });
    if (has_orphans) signal_descendants({SIGKILL}, shims_);
    return child == 0;
  }

  const Charter& charter_;
  FileDescriptor daemon_{kLauncherSocket};
  FileDescriptor child_ended_ = adopt_orphans();
  std::set<pid_t> shims_;
  std::set<pid_t> killed_shims_;  // Whose cgroups have yet to be removed.
};

void limit_open_files(rlim_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace poold::shim

int main(int argc, char** argv) {
  using namespace poold::shim;
  if (argc < 3 || argv[1][0] == '-') {
    std::fputs("poold-launcher is a part of poold, which starts it\n", stderr);
    return EX_USAGE;
  }
  const Charter charter = Charter::from_arguments({argv + 1, argv + argc});
  for (const int descriptor : {kDeadMansTimer, kLauncherLock})
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  limit_open_files(charter.open_files);
  umask(S_IWGRP | S_IWOTH);  // Runtimes size themselves by what they read in their cgroups.
  poold::FileDescriptor socket = Nursery(charter).run();
  if (socket) {
    prctl(PR_SET_NAME, "poold-shim");
    serve(std::move(socket), charter);
  }
  return 0;
}
