#pragma once

#include <cstdint>
#include <random>

#include "base/units.h"

// Quick, and not for secrets.
namespace poold {

[[nodiscard]] inline std::uint64_t random_number(std::uint64_t most = UINT64_MAX) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::uniform_int_distribution<std::uint64_t>(0, most)(random);
}

[[nodiscard]] inline Duration random_up_to(Duration most) {
  return Duration(random_number(most.count()));
}

}  // namespace poold
