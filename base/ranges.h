#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace poold {

/// Calls `visit` with the first and last of each run of consecutive numbers, lowest first.
template <class Visit>
void for_each_range(std::vector<std::uint64_t> numbers, Visit visit) {
  std::ranges::sort(numbers);
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = std::adjacent_find(first, numbers.end(),
                                   [](auto one, auto next) { return next > one + 1; });
    if (last == numbers.end()) --last;
    visit(*first, *last);
    first = std::next(last);
  }
}

}  // namespace poold
