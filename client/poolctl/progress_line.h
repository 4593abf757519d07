#pragma once

#include <cstdint>
#include <deque>

#include "poold/deadline.h"

namespace poold::ctl {

struct Progress {
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t total = 0;
  bool total_is_known = false;  ///< Or else more may come.
};

/// A bar on stderr that is drawn over as a batch goes on. Only a terminal gets it.
class ProgressLine {
 public:
  ProgressLine();

  [[nodiscard]] bool is_on_terminal() const { return on_terminal_; }
  void show(const Progress& now);
  /// Call it before printing anything else.
  void clear();

 private:
  [[nodiscard]] double rate_with(std::uint64_t done, Deadline now);

  const bool on_terminal_;
  bool shown_ = false;
  std::deque<std::pair<Deadline, std::uint64_t>> recent_;
};

}  // namespace poold::ctl
