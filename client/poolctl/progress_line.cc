#include "client/poolctl/progress_line.h"

#include <fmt/core.h>

#include <utility>

#include "client/poolctl/printing.h"

namespace poold::ctl {

void ProgressLine::show(std::uint64_t done, std::uint64_t submitted, std::uint64_t failed) {
  // It would wipe out a job's last line if that has no newline.
  if (!on_terminal_ || !at_start_of_line()) return;
  print_to_stderr(fmt::format("{}{}/{} done, {} failed\r", kEraseLine, done, submitted, failed));
  shown_ = true;
}

void ProgressLine::clear() {
  if (std::exchange(shown_, false)) print_to_stderr(kEraseLine);
}

}  // namespace poold::ctl
