#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/units.h"

namespace poold {

/// How many durations have fallen into each of a fixed set of ranges.
struct Histogram {
  /// The ranges' upper ends, in seconds. One more range has what is longer.
  static constexpr std::array kBounds{0.0001, 0.0003, 0.001,  0.003,  0.01,   0.03,
                                      0.1,    0.3,    1.0,    3.0,    10.0,   30.0,
                                      100.0,  300.0,  1000.0, 3000.0, 10000.0};

  std::array<std::uint64_t, kBounds.size() + 1> counts{};
  double total_seconds = 0;

  void add(Duration time) {
    const double seconds = std::chrono::duration<double>(time).count();
    ++counts[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()];
    total_seconds += seconds;
  }
};

}  // namespace poold
