#include "server/run/launcher/spawn.h"

#include <grp.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "server/run/launcher/capabilities.h"

namespace poold::shim {
namespace {

struct Launch {
  const Request& request;
  const char* directory;
  char* const* argv;
  std::span<const FileDescriptor> streams;
  std::span<const gid_t> groups;  // Empty if the account stays the same.
  bool drops_capabilities;
};

// These run in the child, which may share the shim's memory: they must not allocate.

[[gnu::no_sanitize_address]] bool assume_account(const Launch& launch) {
  const uid_t uid = launch.request.uid;
  if (const auto groups = launch.groups;
      !groups.empty() &&
      (setgroups(groups.size(), groups.data()) != 0 ||
       setresgid(groups[0], groups[0], groups[0]) != 0 || setresuid(uid, uid, uid) != 0)) {
    return false;
  }
  return !launch.drops_capabilities || drop_capabilities();
}

[[gnu::no_sanitize_address]] Report::Step try_to_become(const Launch& launch) {
  const std::array targets{STDOUT_FILENO, STDERR_FILENO, launch.request.third_descriptor};
  setpgid(0, 0);  // A session would cost 3% more, for the scheduler group that comes with it.
  umask(launch.request.umask);
  for (std::size_t index = 0; index < launch.streams.size(); ++index) {
    dup2(launch.streams[index].get(), targets[index]);
  }
  if (!assume_account(launch)) return Report::Step::kAccount;
  if (chdir(launch.directory) != 0) return Report::Step::kDirectory;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(launch.argv[0], launch.argv);
  return Report::Step::kExec;
}

[[noreturn, gnu::no_sanitize_address]] void become(const Launch& launch, Report& failure) {
  failure.failed_step = try_to_become(launch);
  failure.status = errno;
  _exit(1);
}

// posix_spawn would search the shim's PATH, and can set neither an account nor a cgroup. To join a
// cgroup after the fork would take a lock on the whole machine, for milliseconds.
[[gnu::noinline]] pid_t fork_and_become(const Launch& launch, int cgroup, Report& failure) {
  pid_t child = -1;
  if (cgroup < 0) {
    child = vfork();  // NOLINT(*-vfork,*-unsafe-functions)
  } else {
    clone_args arguments{};
    arguments.flags = CLONE_INTO_CGROUP | CLONE_VFORK;
    arguments.exit_signal = SIGCHLD;
    arguments.cgroup = cgroup;
    child = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  }
  if (child == 0) become(launch, failure);  // NOLINT(*-unix.Vfork)
  if (child < 0) failure = {.failed_step = Report::Step::kFork, .status = errno};
  return child;
}

}  // namespace

Spawner::Spawner(const Charter& charter)
    : charter_(charter),
      is_privileged_(may_change_user()),
      failure_(static_cast<Report*>(mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {}

Spawner::~Spawner() { munmap(failure_, sizeof(Report)); }

Spawner::operator bool() const { return failure_ != MAP_FAILED; }

pid_t Spawner::spawn(const Request& request, std::span<char> strings,
                     std::span<const FileDescriptor> streams, int cgroup) {
  *failure_ = {};
  std::span<const gid_t> groups;
  if (request.uid != own_uid_) {
    const auto account = charter_.accounts.find(request.uid);
    if (account == charter_.accounts.end()) {
      *failure_ = {.failed_step = Report::Step::kAccount, .status = EPERM};
      return -1;
    }
    groups = account->second;
  }

  // The directory, the arguments, null, the variables, null.
  std::vector<char*> words;
  for (std::size_t start = 0; start < strings.size(); start += std::strlen(&strings[start]) + 1) {
    words.push_back(&strings[start]);
    if (words.size() == request.argument_count + 1) words.push_back(nullptr);
  }
  words.push_back(nullptr);

  // execvp both passes `environ` on and searches its PATH.
  char** const own_environment = std::exchange(environ, &words.at(request.argument_count + 2UL));
  const pid_t child = fork_and_become({.request = request,
                                       .directory = words[0],
                                       .argv = &words[1],
                                       .streams = streams,
                                       .groups = groups,
                                       .drops_capabilities = is_privileged_ && request.uid != 0},
                                      cgroup, *failure_);
  environ = own_environment;
  return child;
}

}  // namespace poold::shim
