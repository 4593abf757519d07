// poolctl top: the terminal, and the asking.

#include <fmt/core.h>
#include <termios.h>

#include <csignal>

#include "base/limits.h"
#include "base/poll.h"
#include "base/text.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/dashboard.h"
#include "client/poolctl/last_words.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"
#include "poold/mutex.h"

namespace poold::ctl {
namespace {

using namespace std::chrono_literals;

// Has the whole terminal, and puts it back however poolctl ends.
class Screen {
 public:
  Screen() {
    has_keys_ = tcgetattr(STDIN_FILENO, &former_) == 0;
    termios single_keys = former_;
    single_keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    single_keys.c_cc[VMIN] = 1;
    single_keys.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &single_keys);
    print("\033[?1049h\033[?25l");
  }
  ~Screen() { restore(); }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  void show(const std::vector<std::string>& lines) {
    std::string frame = "\033[H";
    for (const std::string& line : lines)
      frame.append(&line == &lines.front() ? "" : "\r\n").append(kEraseLine).append(line);
    if (lines.size() < terminal_size(STDOUT_FILENO).value_or(TerminalSize()).rows)
      frame += "\r\n\033[J";
    const MutexLock lock(mutex_);
    if (!restored_ && std::exchange(shown_, frame) != frame) print(frame);
  }

  // True if the user has asked to leave by then.
  [[nodiscard]] bool quits_before(Deadline time) const {
    std::array keys{readable(has_keys_ ? STDIN_FILENO : -1)};
    poll_until(keys, time);
    char key = 0;
    return keys[0].revents != 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q');
  }

 private:
  void restore() {
    const MutexLock lock(mutex_);
    if (std::exchange(restored_, true)) return;
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &former_);
    std::ignore = attempt([] { print("\033[?25h\033[?1049l"); });
  }

  termios former_{};
  bool has_keys_ = false;
  Mutex mutex_;
  bool restored_ POOLD_GUARDED_BY(mutex_) = false;
  std::string shown_ POOLD_GUARDED_BY(mutex_);
  const LastWords last_words_{{SIGINT, SIGTERM, SIGQUIT}, [this](int) { restore(); }};
};

void look(const Client& client, const Options& options, Dashboard& dashboard) {
  constexpr std::size_t kMostJobs = 500;
  v1::ListJobsRequest request = request_for(options.selection, {v1::JOB_STATE_RUNNING});
  request.set_page_size(kMostJobs);
  const v1::Stats stats = client.stats(scope_of(options)).value();
  const Deadline now = Deadline::clock::now();
  std::vector<v1::Job> running;
  for_each_match(client, request, [&](const v1::Job& job) {
    if (options.node.value_or(job.node()) == job.node()) running.push_back(job);
    return running.size() < kMostJobs;
  });
  dashboard.add(stats, std::move(running), now);
}

}  // namespace

int top(const Client& client, const Options& options) {
  if (!terminal_size(STDOUT_FILENO) || options.json) {
    throw Failure(
        invalid_argument("top needs a terminal; for a script, use poolctl stats --watch"));
  }
  const Duration interval = argument("--interval", parse_duration(options.interval.value_or("1s")));
  if (interval < 10ms) throw Failure(invalid_argument("--interval must be at least 10ms"));
  Dashboard dashboard;
  look(client, options, dashboard);

  Screen screen;
  Result<> looked;
  // Between looks it keeps up with the terminal's size.
  for (Deadline next = deadline_after(interval);;) {
    const TerminalSize size = terminal_size(STDOUT_FILENO).value_or(TerminalSize{1, 1});
    const std::string title =
        looked ? (options.node ? printable(*options.node) + " through " : "poold at ") +
                     printable(client.endpoint().text()) + "; q quits"
               : looked.error().message();
    std::vector<std::string> lines = dashboard.draw({size.columns, size.rows - 1});
    lines.insert(lines.begin(),
                 styled(shortened(title, size.columns), looked ? Style::kFaint : Style::kRed));
    screen.show(lines);
    if (screen.quits_before(std::min(next, deadline_after(200ms)))) return 0;
    if (Deadline::clock::now() < next) continue;
    next = deadline_after(interval);
    looked = attempt([&] { look(client, options, dashboard); });
  }
}

}  // namespace poold::ctl
