#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "client/poolctl/terminal.h"
#include "poold/deadline.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/pool.pb.h"

namespace poold::ctl {

/// What `top` shows, and its memory of the last few minutes.
class Dashboard {
 public:
  void add(const v1::Stats& stats, std::vector<v1::Job> running, Deadline now);

  /// At most as many lines, and as wide, as `size` says.
  [[nodiscard]] std::vector<std::string> draw(TerminalSize size) const;

 private:
  using Series = std::deque<double>;

  struct History {
    v1::PoolStats latest;
    Series finished;  // A second.
    Series rejected;
    Series queued;
    Series wait;  // Medians, in seconds.
    Series run;
  };

  static void draw_pool(const History& pool, std::size_t graphs, std::size_t columns,
                        std::vector<std::string>& lines);

  std::map<std::string, History> pools_;
  std::vector<v1::Job> running_;
  Deadline last_added_;
};

}  // namespace poold::ctl
