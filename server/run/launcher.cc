#include "server/run/launcher.h"

#include <fcntl.h>
#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/result.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "server/run/launcher/capabilities.h"

namespace poold {
namespace {

// Lets nothing of the daemon's through: no descriptor, no ignored signal, no terminal.
class CleanSpawn {
 public:
  CleanSpawn(int socket, int timer, int lock) {
    posix_spawn_file_actions_init(&files_);
    posix_spawn_file_actions_adddup2(&files_, socket, shim::kLauncherSocket);
    posix_spawn_file_actions_adddup2(&files_, timer, shim::kDeadMansTimer);
    if (lock >= 0) posix_spawn_file_actions_adddup2(&files_, lock, shim::kLauncherLock);
    posix_spawn_file_actions_addopen(&files_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files_, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files_, shim::kLauncherLock + (lock >= 0 ? 1 : 0));

    sigset_t all;
    std::memset(&all, 0xFF, sizeof all);  // sigfillset omits two, which would end up ignored.
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setsigmask(&attributes_, &all);
    posix_spawnattr_setsigdefault(&attributes_, &all);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~CleanSpawn() {
    posix_spawn_file_actions_destroy(&files_);
    posix_spawnattr_destroy(&attributes_);
  }
  CleanSpawn(const CleanSpawn&) = delete;
  CleanSpawn& operator=(const CleanSpawn&) = delete;

  pid_t start(std::string program, std::vector<std::string> arguments) const {
    std::vector argv{program.data()};
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    const std::array<char*, 1> no_variables{};
    pid_t process = 0;
    const int error =
        posix_spawn(&process, argv[0], &files_, &attributes_, argv.data(), no_variables.data());
    if (error != 0) throw Failure(system_failure("cannot start " + printable(program), error));
    return process;
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

// Its number is not one that CleanSpawn gives to something else first.
FileDescriptor new_timer() {
  const FileDescriptor made(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  FileDescriptor moved(fcntl(made.get(), F_DUPFD_CLOEXEC, shim::kDeadMansTimer));
  if (!moved) throw Failure(system_failure("cannot create a timer", errno));
  return moved;
}

}  // namespace

std::filesystem::path Launcher::beside_this_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("poold-launcher");
}

Launcher::Launcher(std::filesystem::path program, Delegation delegation,
                   const std::vector<Account>& accounts, const FileDescriptor& lock)
    : program_(std::move(program)),
      delegation_(std::move(delegation)),
      dead_mans_timer_(new_timer()),
      lock_(fcntl(lock.get(), F_DUPFD_CLOEXEC, shim::kLauncherLock)) {
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  charter_.open_files = open_files.rlim_cur;
  charter_.cgroup = delegation_.directory;
  for (const Account& account : accounts) {
    if (account.uid == own_uid_) continue;
    if (!shim::may_change_user()) {
      throw Failure(make_error(v1::ERROR_REASON_CANNOT_ENFORCE,
                               "to run jobs as " + in_quotes(account.name) +
                                   ", poold needs CAP_SETUID, CAP_SETGID and CAP_KILL"));
    }
    charter_.accounts[account.uid] = groups_of(account);
  }
  const MutexLock held(mutex_);
  start();
}

Launcher::~Launcher() {
  const MutexLock lock(mutex_);
  stop();
}

void Launcher::start() {
  if (!charter_.accounts.empty() && !shim::may_change_user()) {
    // To exit is as safe as to crash, and the service manager will start both again.
    spdlog::critical("the daemon has given up the capabilities that a new launcher needs; exiting");
    std::_Exit(EXIT_FAILURE);
  }
  auto [ours, theirs] = socket_pair();
  process_ = CleanSpawn(theirs.get(), dead_mans_timer_.get(), lock_.get())
                 .start(program_, charter_.to_arguments());
  socket_ = std::move(ours);
}

void Launcher::stop() {
  socket_ = {};
  while (process_ != 0 && waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
}

Result<> Launcher::can_enforce(const Account& account, const shim::Limits& limits) const {
  if (account.uid != own_uid_ && !charter_.accounts.contains(account.uid)) {
    return make_error(v1::ERROR_REASON_CANNOT_ENFORCE,
                      "to run jobs as " + in_quotes(account.name) + ", the daemon needs a restart");
  }
  if (limits == shim::Limits()) return {};
  for (const auto& [value, name, controller] : {std::tuple{limits.memory_bytes, "memory", "memory"},
                                                {limits.cpu_microseconds, "cpus", "cpu"},
                                                {limits.processes, "processes", "pids"}}) {
    if (value == 0 || delegation_.controllers.contains(controller)) continue;
    return make_error(
        v1::ERROR_REASON_CANNOT_ENFORCE,
        fmt::format("a limit on {} cannot be enforced: {}", name, delegation_.why_none));
  }
  return {};
}

void Launcher::kill_jobs_at(Deadline time) const {
  using namespace std::chrono_literals;
  const auto since_boot = time.time_since_epoch();
  const itimerspec setting{
      .it_interval = {}, .it_value = {.tv_sec = since_boot / 1s, .tv_nsec = since_boot % 1s / 1ns}};
  timerfd_settime(dead_mans_timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

FileDescriptor Launcher::new_shim() {
  auto [ours, theirs] = socket_pair();
  {
    const MutexLock lock(mutex_);
    if (!socket_) start();
    if (!shim::send(socket_.get(), std::byte{}, std::array{theirs.get()}) && errno == EPIPE) {
      spdlog::warn("the launcher has died, and will be started again");
      stop();
    }
  }
  theirs = {};
  if (std::byte ready{}; !shim::receive(ours.get(), ready)) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "the launcher could not start a process"));
  }
  return std::move(ours);
}

}  // namespace poold
