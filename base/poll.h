#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <span>

namespace poold {

[[nodiscard]] inline pollfd readable(int descriptor) {
  return {.fd = descriptor, .events = POLLIN, .revents = 0};
}

/// Waits for one of the events, or the deadline. It may also return early, with none.
inline void poll_until(std::span<pollfd> events, std::chrono::steady_clock::time_point deadline =
                                                     std::chrono::steady_clock::time_point::max()) {
  using namespace std::chrono;
  milliseconds timeout{-1};
  if (deadline != steady_clock::time_point::max()) {
    timeout = std::clamp<milliseconds>(ceil<milliseconds>(deadline - steady_clock::now()), {}, 1h);
  }
  if (poll(events.data(), events.size(), static_cast<int>(timeout.count())) < 0) {
    for (pollfd& event : events) event.revents = 0;
  }
}

}  // namespace poold
