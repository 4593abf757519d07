#pragma once

#include <semaphore.h>

#include <chrono>
#include <ctime>

#include "poold/deadline.h"
#include "waiting.h"

namespace poold::detail {

/// Lets one thread sleep until another wakes it, or for no reason.
///
/// A wake-up that comes before park() is not lost, and only a thread that has gone to sleep costs
/// its waker a system call. This is a POSIX semaphore because libstdc++ 12's can miss a wake-up.
class Parker {
 public:
  Parker() { sem_init(&tokens_, 0, 0); }
  ~Parker() { sem_destroy(&tokens_); }
  Parker(const Parker&) = delete;
  Parker& operator=(const Parker&) = delete;

  /// Watches for a wake-up for a few microseconds. True if one came.
  bool spin() {
    return spin_until([this] { return sem_trywait(&tokens_) == 0; });
  }

  void park(Deadline deadline) {
    if (deadline == kNever) {
      sem_wait(&tokens_);
      return;
    }
    const auto whole = std::chrono::floor<std::chrono::seconds>(deadline);
    const timespec time{.tv_sec = whole.time_since_epoch().count(),
                        .tv_nsec = (deadline - whole).count()};
    sem_clockwait(&tokens_, CLOCK_MONOTONIC, &time);
  }

  void unpark() { sem_post(&tokens_); }

 private:
  sem_t tokens_{};
};

}  // namespace poold::detail
