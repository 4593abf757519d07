#include "client/poolctl/last_words.h"

#include <atomic>
#include <csignal>
#include <utility>

#include "base/files.h"

namespace poold::ctl {
namespace {

std::atomic<int> doorbell = -1;
std::atomic<bool> signalled = false;

void ring(int signal) {
  signalled = true;
  [[maybe_unused]] const ssize_t written = write(doorbell, &signal, sizeof signal);
  if (signal == SIGPIPE) LastWords::yield_if_signalled();  // Or the write would go on to fail.
}

}  // namespace

LastWords::LastWords(std::vector<int> signals, std::function<void(int)> action)
    : signals_(std::move(signals)), pipe_(make_pipe()), thread_([this, action = std::move(action)] {
        int signal = 0;
        if (read(pipe_.first.get(), &signal, sizeof signal) != sizeof signal) return;
        action(signal);
        raise(signal);
      }) {
  doorbell = pipe_.second.get();
  std::erase_if(signals_, [](int signal) {
    struct sigaction handling{};
    sigaction(signal, nullptr, &handling);
    if (handling.sa_handler == SIG_IGN) return true;
    handling.sa_handler = ring;
    handling.sa_flags = SA_RESETHAND | SA_RESTART;
    return sigaction(signal, &handling, nullptr) != 0;
  });
}

LastWords::~LastWords() {
  for (const int signal : signals_) std::signal(signal, SIG_DFL);
  yield_if_signalled();
  pipe_.second = {};
}

void LastWords::yield_if_signalled() {
  while (signalled) ::pause();
}

}  // namespace poold::ctl
