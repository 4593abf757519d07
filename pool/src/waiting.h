#pragma once

#include <condition_variable>
#include <mutex>

#include "poold/deadline.h"

namespace poold::detail {

/// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Watches a condition for about as long as sleeping and being woken would take.
template <class Condition>
bool spin_until(Condition condition) {
  constexpr int kLooks = 256;
  for (int look = 0; look < kLooks; ++look) {
    if (condition()) return true;
    relax();
  }
  return false;
}

/// False at the deadline. kNever costs no timer.
template <class Condition>
bool wait_on(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
             Deadline deadline, Condition condition) {
  if (deadline != kNever) return changed.wait_until(lock, deadline, condition);
  changed.wait(lock, condition);
  return true;
}

}  // namespace poold::detail
