// The ceiling for running commands: threads that do nothing but spawn and wait.
//
// Usage: spawn_loop PROGRAM JOBS AT_ONCE. Each job gets its number as an argument.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

bool succeeds(char* program, long number) {
  std::string argument = std::to_string(number);
  const std::array<char*, 3> argv{program, argument.data(), nullptr};
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, program, nullptr, nullptr, argv.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return EXIT_FAILURE;
  std::atomic<long> left = std::atol(argv[2]);
  std::atomic<bool> failed = false;
  std::vector<std::jthread> threads(std::atol(argv[3]));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (long number = left--; number > 0; number = left--) {
        if (!succeeds(argv[1], number)) failed = true;
      }
    });
  }
  threads.clear();
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
