#pragma once

#include <chrono>
#include <thread>

namespace poold {

/// Longer than anything takes that is going to happen at all.
inline constexpr std::chrono::seconds kPatience{60};

/// Polls a condition that nothing announces. False if it never comes true.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

}  // namespace poold
