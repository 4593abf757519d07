#include "client/poolctl/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/units.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/terminal.h"

namespace poold::ctl {

using namespace std::chrono_literals;

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0), recent_{{Deadline::clock::now(), 0}} {}

// Jobs a second, over the last ten seconds, or the last twenty jobs if those took longer.
double ProgressLine::rate_with(std::uint64_t done, Deadline now) {
  if (now - recent_.back().first >= 250ms) recent_.emplace_back(now, done);
  while (recent_.size() > 1 && now - recent_[1].first > 10s && done - recent_[1].second >= 20)
    recent_.pop_front();
  return static_cast<double>(done - recent_.front().second) /
         std::chrono::duration<double>(now - recent_.front().first).count();
}

void ProgressLine::show(const Progress& now) {
  constexpr std::size_t kWidestBar = 30;
  constexpr std::size_t kNarrowestBar = 8;
  // It would wipe out a job's last line if that has no newline.
  if (!on_terminal_ || !at_start_of_line()) return;
  const Deadline time = Deadline::clock::now();
  const double rate = rate_with(now.done, time);

  std::string text = fmt::format("{}/{}{} done, {} failed", now.done, now.total,
                                 now.total_is_known ? "" : "+", now.failed);
  if (rate > 0)
    text += rate >= 10    ? fmt::format(", {:.0f}/s", rate)
            : rate >= 0.1 ? fmt::format(", {:.1f}/s", rate)
                          : fmt::format(", {:.1f}/h", rate * 3600);
  if (rate > 0 && now.total_is_known) {
    const double seconds =
        std::min(std::ceil(static_cast<double>(now.total - now.done) / rate), 1e9);
    text += ", " + format_duration(std::chrono::seconds(std::llround(seconds))) + " left";
  }
  // The last column would wrap on some terminals.
  const std::size_t columns = terminal_size(STDERR_FILENO).value_or(TerminalSize{1, 1}).columns - 1;
  if (columns > text.size() + kNarrowestBar && now.total > 0) {
    text = bar(static_cast<double>(now.done) / static_cast<double>(now.total),
               std::min(columns - text.size() - 1, kWidestBar)) +
           ' ' + text;
  }
  print_to_stderr(fmt::format("{}{}\r", kEraseLine, shortened(text, columns)));
  shown_ = true;
}

void ProgressLine::clear() {
  if (std::exchange(shown_, false)) print_to_stderr(kEraseLine);
}

}  // namespace poold::ctl
