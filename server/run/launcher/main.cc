// poold-launcher: forks a shim for each of the daemon's workers.
//
// The daemon starts it with every signal blocked, no environment, /dev/null as stdin, and its
// socket at kLauncherSocket. Its one argument is the limit on open files that jobs get.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <sysexits.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "server/run/launcher/process_tree.h"
#include "server/run/launcher/shim.h"
#include "server/run/shim_protocol.h"

namespace poold::shim {
namespace {

class Nursery {
 public:
  /// Returns a socket in each new shim. In the launcher it returns none, once the daemon has gone
  /// and every shim and job has ended.
  FileDescriptor run() {
    while (reap() || daemon_) {
      std::array<pollfd, 2> events{{{.fd = child_ended_.get(), .events = POLLIN, .revents = 0},
                                    {.fd = daemon_.get(), .events = POLLIN, .revents = 0}}};
      poll(events.data(), events.size(), -1);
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
      has_orphans |= shims_.erase(child) == 0 || status != 0;
    }
    if (has_orphans) signal_descendants({SIGKILL}, shims_);
    return child == 0;
  }

  FileDescriptor daemon_{kLauncherSocket};
  FileDescriptor child_ended_ = adopt_orphans();
  std::set<pid_t> shims_;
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
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs("poold-launcher is a part of poold, which starts it\n", stderr);
    return EX_USAGE;
  }
  poold::shim::limit_open_files(std::strtoull(argv[1], nullptr, 10));
  poold::FileDescriptor socket = poold::shim::Nursery().run();
  if (socket) {
    prctl(PR_SET_NAME, "poold-shim");
    poold::shim::serve(std::move(socket));
  }
  return 0;
}
