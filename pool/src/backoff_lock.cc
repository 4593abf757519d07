#include "backoff_lock.h"

#include <chrono>
#include <thread>

#include "waiting.h"

namespace poold::detail {

void BackoffLock::lock_contended() {
  constexpr int kFirstPauses = 32;
  constexpr int kSpinningRounds = 4;
  constexpr int kYieldingRounds = 8;
  for (int round = 0;; ++round) {
    if (round < kSpinningRounds) {
      for (int pause = 0; pause < kFirstPauses << round; ++pause) relax();
    } else if (round < kSpinningRounds + kYieldingRounds) {
      std::this_thread::yield();  // The holder may be waiting for this processor.
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));  // Or have a lower priority.
    }
    // Relaxed: the load is only a hint, and the exchange decides.
    if (!taken_.load(std::memory_order_relaxed) &&
        !taken_.exchange(true, std::memory_order_acquire)) {
      return;
    }
  }
}

}  // namespace poold::detail
