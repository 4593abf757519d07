#include "server/run/launcher/shim.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <optional>

#include "server/run/launcher/process_tree.h"
#include "server/run/launcher/spawn.h"
#include "server/run/shim_protocol.h"

namespace poold::shim {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Watches one job until it has no process left.
class Vigil {
 public:
  Vigil(const FileDescriptor& daemon, const FileDescriptor& child_ended, pid_t leader,
        milliseconds kill_grace)
      : daemon_(daemon.get()),
        child_ended_(child_ended),
        leader_(leader),
        kill_grace_(kill_grace) {}

  Report keep() {
    do {
      if (kill_at_ && Clock::now() >= *kill_at_) {
        signal_descendants({SIGKILL});
        kill_at_ = Clock::now() + kKillInterval;
      }
      wait();
    } while (reap());
    return report_;
  }

 private:
  // One round may miss a process that was changing its group.
  static constexpr milliseconds kKillInterval{20};

  void wait() {
    std::array<pollfd, 2> events{{{.fd = child_ended_.get(), .events = POLLIN, .revents = 0},
                                  {.fd = daemon_, .events = POLLIN, .revents = 0}}};
    milliseconds timeout{-1};
    if (kill_at_) {
      timeout = std::clamp<milliseconds>(std::chrono::ceil<milliseconds>(*kill_at_ - Clock::now()),
                                         {}, std::chrono::hours(1));
    }
    poll(events.data(), events.size(), static_cast<int>(timeout.count()));
    if (events[0].revents != 0) acknowledge(child_ended_);
    if (events[1].revents != 0) hear_daemon();
  }

  void hear_daemon() {
    if (Request stop; !receive(daemon_, stop)) {
      daemon_ = -1;
      kill_at_ = Clock::now();
    } else if (!kill_at_) {
      signal_descendants({SIGTERM, SIGCONT});  // A stopped process could not use its grace.
      kill_at_ = Clock::now() + kill_grace_;
    }
  }

  // False once there are no children.
  bool reap() {
    while (true) {
      int status = 0;
      rusage usage{};
      const pid_t child = wait4(-1, &status, WNOHANG | __WALL, &usage);
      if (child <= 0) return child == 0;
      for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
        report_.cpu_microseconds += time.tv_sec * 1'000'000 + time.tv_usec;
      }
      report_.peak_kibibytes = std::max(report_.peak_kibibytes, usage.ru_maxrss);
      if (child == leader_) {
        leader_ = 0;
        report_.status = status;
        // The job is over. If it is being stopped, what is left keeps the rest of the grace.
        if (!kill_at_) kill_at_ = Clock::now();
      }
    }
  }

  int daemon_;
  const FileDescriptor& child_ended_;
  pid_t leader_;
  milliseconds kill_grace_;
  std::optional<Clock::time_point> kill_at_;
  Report report_;
};

}  // namespace

void serve(FileDescriptor daemon) {
  const FileDescriptor child_ended = adopt_orphans();
  if (!child_ended || !send(daemon.get(), std::byte{})) return;
  while (true) {
    // The pipes stay open until the report is out, so the worker wakes once, for the report.
    std::vector<FileDescriptor> streams;
    Request request;
    // Blocked in recvmsg, it would also be woken each time the worker reads a report.
    pollfd next{.fd = daemon.get(), .events = POLLIN, .revents = 0};
    poll(&next, 1, -1);
    if (!receive(daemon.get(), request, &streams)) return;
    if (request.kind != Request::Kind::kRun) continue;
    std::vector<char> strings(request.string_bytes);
    if (!receive_bytes(daemon.get(), std::as_writable_bytes(std::span(strings)))) return;

    Report failure;
    const pid_t leader = spawn(request, strings, streams, failure);
    Report report;
    if (leader > 0) {
      report = Vigil(daemon, child_ended, leader, milliseconds(request.kill_grace_ms)).keep();
    }
    if (!send(daemon.get(), failure.failed_step == Report::Step::kNone ? report : failure)) return;
  }
}

}  // namespace poold::shim
