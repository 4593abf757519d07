#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "poold/deadline.h"

namespace poold::detail {

/// Lets one thread sleep until another wakes it.
///
/// A wake-up is a token that waits for its sleeper, so one that comes before park() is not lost.
/// Tokens do not add up. Only a thread that has gone to sleep costs its waker a system call.
class Parker {
 public:
  /// Watches for the token for a few microseconds. True if it came, which uses it up.
  bool spin();

  /// Sleeps until there is a token, and uses it up, or until the deadline.
  void park(Deadline deadline);

  void unpark();

 private:
  enum class State { kEmpty, kSleeping, kToken };

  std::atomic<State> state_ = State::kEmpty;
  std::mutex
      mutex_;  // Held from becoming kSleeping until asleep, so no notification falls between.
  std::condition_variable woken_;
};

}  // namespace poold::detail
