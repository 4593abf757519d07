#include "server/run/launcher/spawn.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

namespace poold::shim {
namespace {

struct Launch {
  const char* directory;
  char* const* argv;
  mode_t umask;
  std::span<const FileDescriptor> streams;
};

// Runs in the child of a vfork: it shares the shim's memory, so it must not allocate or return,
// and it can leave its failure in `failure`.
[[noreturn, gnu::no_sanitize_address]] void become(const Launch& launch, Report& failure) {
  constexpr std::array kTargets{STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO};
  setpgid(0, 0);  // A session would cost 3% more, for the scheduler group that comes with it.
  umask(launch.umask);
  for (std::size_t index = 0; index < launch.streams.size(); ++index) {
    dup2(launch.streams[index].get(), kTargets[index]);
  }
  const bool entered = chdir(launch.directory) == 0;
  if (entered) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execvp(launch.argv[0], launch.argv);
  }
  failure.failed_step = entered ? Report::Step::kExec : Report::Step::kDirectory;
  failure.status = errno;
  _exit(1);
}

[[gnu::noinline]] pid_t fork_and_become(const Launch& launch, Report& failure) {
  // posix_spawn would search the shim's PATH, and resets every signal with a system call each.
  const pid_t child = vfork();              // NOLINT(*-vfork,*-unsafe-functions)
  if (child == 0) become(launch, failure);  // NOLINT(*-unix.Vfork)
  if (child < 0) failure = {.failed_step = Report::Step::kFork, .status = errno};
  return child;
}

}  // namespace

pid_t spawn(const Request& request, std::span<char> strings,
            std::span<const FileDescriptor> streams, Report& failure) {
  // The directory, the arguments, null, the variables, null.
  std::vector<char*> words;
  for (std::size_t start = 0; start < strings.size(); start += std::strlen(&strings[start]) + 1) {
    words.push_back(&strings[start]);
    if (words.size() == request.argument_count + 1) words.push_back(nullptr);
  }
  words.push_back(nullptr);

  // execvp both passes `environ` on and searches its PATH.
  char** const own_environment = std::exchange(environ, &words[request.argument_count + 2]);
  const pid_t child = fork_and_become(
      {.directory = words[0], .argv = &words[1], .umask = request.umask, .streams = streams},
      failure);
  environ = own_environment;
  return child;
}

}  // namespace poold::shim
