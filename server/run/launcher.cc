#include "server/run/launcher.h"

#include <fcntl.h>
#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/result.h"
#include "base/text.h"
#include "server/run/shim_protocol.h"

namespace poold {
namespace {

std::pair<FileDescriptor, FileDescriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure(system_failure("cannot create a socket pair", errno));
  }
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

// Lets nothing of the daemon's through: no descriptor, no ignored signal, no terminal.
class CleanSpawn {
 public:
  explicit CleanSpawn(int socket) {
    posix_spawn_file_actions_init(&files_);
    posix_spawn_file_actions_adddup2(&files_, socket, shim::kLauncherSocket);
    posix_spawn_file_actions_addopen(&files_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files_, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files_, shim::kLauncherSocket + 1);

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

  pid_t start(std::string program, std::string argument) const {
    const std::array<char*, 3> argv{program.data(), argument.data(), nullptr};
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

}  // namespace

std::filesystem::path Launcher::beside_this_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("poold-launcher");
}

Launcher::Launcher(std::filesystem::path program) : program_(std::move(program)) {
  getrlimit(RLIMIT_NOFILE, &open_files_);
  const MutexLock lock(mutex_);
  start();
}

Launcher::~Launcher() {
  const MutexLock lock(mutex_);
  stop();
}

void Launcher::start() {
  auto [ours, theirs] = socket_pair();
  process_ = CleanSpawn(theirs.get()).start(program_, std::to_string(open_files_.rlim_cur));
  socket_ = std::move(ours);
}

void Launcher::stop() {
  socket_ = {};
  while (process_ != 0 && waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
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
