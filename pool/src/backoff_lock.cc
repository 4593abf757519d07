#include "backoff_lock.h"

#include <chrono>
#include <thread>
#include <utility>

#include "waiting.h"

namespace poold::detail {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A thread that takes a turn this often does little else, so it loses nothing by waiting...
constexpr auto kOwnFastPace = 150ns;
// ...for as long as the others take turns this often, which they could not if it joined in.
constexpr auto kOthersFastPace = 80ns;
// Each look costs the holder a cache miss, so they get further apart. They add up to 63 us.
constexpr auto kFirstLook = 1us;
constexpr auto kLastLook = 32us;

}  // namespace

void BackoffLock::lock_contended() {
  thread_local Clock::time_point last_contended;
  if (Clock::now() - last_contended < own_turns_ * kOwnFastPace) stand_back();
  barge();
  own_turns_ = 0;
  last_contended = Clock::now();
}

// Relaxed: the count is only a hint.
void BackoffLock::stand_back() const {
  std::uint32_t turns = turns_.load(std::memory_order_relaxed);
  for (auto interval = kFirstLook; interval <= kLastLook; interval *= 2) {
    for (const auto until = Clock::now() + interval; Clock::now() < until;) relax();
    const std::uint32_t before = std::exchange(turns, turns_.load(std::memory_order_relaxed));
    if ((turns - before) * kOthersFastPace < interval) return;
  }
}

void BackoffLock::barge() {
  constexpr int kSpins = 32;
  constexpr int kYields = 8;
  for (int attempt = 0; !try_lock(); ++attempt) {
    if (attempt < kSpins) {
      relax();
      relax();
    } else if (attempt < kSpins + kYields) {
      std::this_thread::yield();  // The holder may be waiting for this processor.
    } else {
      std::this_thread::sleep_for(10us);  // Or have a lower priority.
    }
  }
}

}  // namespace poold::detail
