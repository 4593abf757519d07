#pragma once

#include <unistd.h>

#include <cstdint>

namespace poold::ctl {

/// A line on stderr that is written over as a batch goes on. Only a terminal gets it.
class ProgressLine {
 public:
  void show(std::uint64_t done, std::uint64_t submitted, std::uint64_t failed);
  /// Call it before printing anything else.
  void clear();

 private:
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
};

}  // namespace poold::ctl
