#pragma once

#include <chrono>

namespace poold {

using Deadline = std::chrono::steady_clock::time_point;

inline constexpr Deadline kNever = Deadline::max();

/// `start + timeout`, rounded up. A timeout too long for the clock gives kNever.
template <class Rep, class Period>
Deadline deadline_after(std::chrono::duration<Rep, Period> timeout,
                        Deadline start = Deadline::clock::now()) {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kCentury = std::chrono::years(100);
  if (Seconds(timeout) <= Seconds::zero()) return start;
  if (Seconds(timeout) >= kCentury) return kNever;
  return start + std::chrono::ceil<Deadline::duration>(timeout);
}

}  // namespace poold
