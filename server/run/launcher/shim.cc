#include "server/run/launcher/shim.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <optional>

#include "base/poll.h"
#include "server/run/launcher/job_cgroup.h"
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
  Vigil(const FileDescriptor& daemon, const FileDescriptor& child_ended, JobCgroup& cgroup,
        pid_t leader, milliseconds kill_grace)
      : daemon_(daemon.get()),
        child_ended_(child_ended),
        cgroup_(cgroup),
        leader_(leader),
        kill_grace_(kill_grace) {}

  Report keep() {
    do {
      if (kill_at_ && Clock::now() >= *kill_at_) {
        cgroup_.kill();
        signal_descendants({SIGKILL});
        kill_at_ = Clock::now() + kKillInterval;
      }
      wait();
    } while (reap());
    report_.shortfall = cgroup_.conclude(report_.status != 0);
    return report_;
  }

 private:
  // One round may miss a process that was changing its group.
  static constexpr milliseconds kKillInterval{20};

  void wait() {
    std::array events{readable(child_ended_.get()), readable(daemon_), readable(dead_mans_timer_)};
    poll_until(events, kill_at_.value_or(Clock::time_point::max()));
    if (events[0].revents != 0) acknowledge(child_ended_);
    if (events[1].revents != 0) hear_daemon();
    if (events[2].revents != 0) {
      dead_mans_timer_ = -1;
      kill_at_ = Clock::now();
    }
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
  int dead_mans_timer_ = kDeadMansTimer;
  const FileDescriptor& child_ended_;
  JobCgroup& cgroup_;
  pid_t leader_;
  milliseconds kill_grace_;
  std::optional<Clock::time_point> kill_at_;
  Report report_;
};

}  // namespace

void serve(FileDescriptor daemon, const Charter& charter) {
  // This takes the number of a handler's channel, so no descriptor that is sent can have it.
  const FileDescriptor child_ended = adopt_orphans();
  Spawner spawner(charter);
  JobCgroup cgroup(charter.cgroup, getpid());
  if (!child_ended || !spawner || !send(daemon.get(), std::byte{})) return;
  while (true) {
    // The pipes stay open until the report is out, so the worker wakes once, for the report.
    std::vector<FileDescriptor> streams;
    Request request;
    // Blocked in recvmsg, it would also be woken each time the worker reads a report.
    std::array next{readable(daemon.get())};
    poll_until(next);
    if (!receive(daemon.get(), request, &streams)) return;
    if (request.kind != Request::Kind::kRun) continue;
    std::string strings(request.string_bytes, '\0');  // Whatever is sent, a NUL follows it.
    if (!receive_bytes(daemon.get(), std::as_writable_bytes(std::span(strings)))) return;

    Report report{.failed_step = Report::Step::kCgroup};
    if (cgroup.prepare(request.limits)) {
      const pid_t leader = spawner.spawn(request, strings, streams, cgroup.descriptor());
      if (request.third_descriptor == kHandlerChannel) streams.clear();  // Its closing is news.
      if (leader > 0) {
        report =
            Vigil(daemon, child_ended, cgroup, leader, milliseconds(request.kill_grace_ms)).keep();
      }
      if (spawner.failure().failed_step != Report::Step::kNone) report = spawner.failure();
    } else {
      report.status = errno;
    }
    if (!send(daemon.get(), report)) return;
  }
}

}  // namespace poold::shim
