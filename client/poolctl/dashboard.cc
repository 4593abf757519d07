#include "client/poolctl/dashboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/table.h"

namespace poold::ctl {
namespace {

constexpr std::size_t kGraphs = 5;
constexpr std::size_t kLongestSeries = 400;

std::uint64_t finished_in(const v1::PoolStats& pool) {
  return pool.outcomes().succeeded() + failures_of(pool);
}

double seconds_in(const google::protobuf::Duration& time) {
  return std::chrono::duration<double>(from_proto(time)).count();
}

// The newest is on the right, and the highest that shows has the full height.
std::string sparkline(const std::deque<double>& series, std::size_t columns) {
  constexpr std::array kHeights{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto first = series.end() - static_cast<std::ptrdiff_t>(std::min(columns, series.size()));
  std::string line(columns - (series.end() - first), ' ');
  const double highest = first == series.end() ? 0 : *std::max_element(first, series.end());
  for (auto value = first; value != series.end(); ++value) {
    line += kHeights[*value <= 0 ? 0
                                 : static_cast<std::size_t>(
                                       std::ceil(*value / highest * (kHeights.size() - 1)))];
  }
  return line;
}

std::string latest_rate(const std::deque<double>& series) {
  if (series.empty()) return "-";
  return series.back() >= 10 ? fmt::format("{:.0f}/s", series.back())
                             : fmt::format("{:.1f}/s", series.back());
}

std::string median_and_tail(const v1::Percentiles& times) {
  if (!times.has_p50()) return "-";
  return format_duration(from_proto(times.p50())) + ", p99 " +
         format_duration(from_proto(times.p99()));
}

}  // namespace

void Dashboard::add(const v1::Stats& stats, std::vector<v1::Job> running, Deadline now) {
  const double seconds =
      std::chrono::duration<double>(now - std::exchange(last_added_, now)).count();
  const auto push = [](Series& series, double value) {
    series.push_back(value);
    if (series.size() > kLongestSeries) series.pop_front();
  };
  // The counts start again with the daemon.
  const auto rate = [seconds](std::uint64_t before, std::uint64_t after) {
    return static_cast<double>(after - (after >= before ? before : 0)) / seconds;
  };
  std::map<std::string, History> former = std::exchange(pools_, {});
  for (const v1::PoolStats& pool : stats.pools()) {
    if (stats.pools_size() > 1 && !is_of_interest(pool)) continue;
    const bool is_known = former.contains(pool.name());
    History& history = pools_[pool.name()] = std::move(former[pool.name()]);
    if (is_known) {
      push(history.finished, rate(finished_in(history.latest), finished_in(pool)));
      push(history.rejected, rate(history.latest.rejected_count(), pool.rejected_count()));
    }
    push(history.queued, pool.queue_size());
    push(history.wait, seconds_in(pool.wait_time().p50()));
    push(history.run, seconds_in(pool.run_time().p50()));
    history.latest = pool;
  }
  running_ = std::move(running);
  std::ranges::sort(running_, {}, [](const v1::Job& job) {
    return std::pair(from_proto(job.start_time()), job.id());
  });
}

void Dashboard::draw_pool(const History& pool, std::size_t graphs, std::size_t columns,
                          std::vector<std::string>& lines) {
  const v1::PoolStats& now = pool.latest;
  constexpr std::size_t kWorkersBar = 10;
  const std::string workers = fmt::format("{}/{} busy", now.active_count(), now.max_size());
  const double busy = static_cast<double>(now.active_count()) / std::max(now.max_size(), 1U);
  Table heading;
  heading.add({{now.name(), Style::kBold},
               state_of(now),
               columns >= 70 ? bar(busy, kWorkersBar) + ' ' + workers : workers,
               graphs >= 2 ? fmt::format("{} scheduled", now.scheduled_count())
                           : fmt::format("{} queued", now.queue_size()),
               fmt::format("{} succeeded", now.outcomes().succeeded()),
               {fmt::format("{} failed", failures_of(now)),
                failures_of(now) > 0 ? Style::kRed : Style::kPlain}});
  lines.push_back(heading.take_lines(columns).front());
  if (!now.problem().empty())
    lines.push_back(styled(shortened("  " + printable(now.problem()), columns), Style::kRed));

  struct Graph {
    const char* name;
    const Series& series;
    std::string figure;
    Style style;
  };
  const std::array<Graph, kGraphs> all{
      {{"finished", pool.finished, latest_rate(pool.finished), Style::kGreen},
       {"queued", pool.queued,
        fmt::format("{} of {}", now.queue_size(), format_capacity(now.queue_capacity())),
        Style::kCyan},
       {"rejected", pool.rejected,
        fmt::format("{}, {} in all", latest_rate(pool.rejected), now.rejected_count()),
        Style::kRed},
       {"run time", pool.run, median_and_tail(now.run_time()), Style::kYellow},
       {"wait", pool.wait, median_and_tail(now.wait_time()), Style::kYellow}}};
  constexpr std::size_t kCaption = 36;
  for (const Graph& graph : std::span(all).first(graphs)) {
    const std::string caption =
        shortened(fmt::format("  {:9} {:24}", graph.name, shortened(graph.figure, 23)), columns);
    lines.push_back(caption + styled(sparkline(graph.series, columns - std::min(columns, kCaption)),
                                     graph.style));
  }
}

std::vector<std::string> Dashboard::draw(TerminalSize size) const {
  constexpr std::size_t kLeastForJobs = 6;
  // Each pool has a heading, its graphs, and a gap if there is room for that.
  const std::size_t each =
      (size.rows - std::min(size.rows, kLeastForJobs)) / std::max<std::size_t>(pools_.size(), 1);
  const std::size_t graphs = each <= 2 ? each / 2 : std::min(each - 2, kGraphs);
  std::vector<std::string> lines;
  for (const auto& [name, pool] : pools_) {
    draw_pool(pool, graphs, size.columns, lines);
    if (each > 2) lines.emplace_back();
  }

  Table jobs({"ID", "POOL", "TIME", "TRY", "CALLER", "RUNNING"}, {"CALLER", "TRY", "POOL"});
  for (const v1::Job& job : running_) {
    jobs.add({std::to_string(job.id()), place_of(job), run_time_of(job),
              std::to_string(job.attempts()), job.caller(), command_line_of(job.spec())});
  }
  for (std::string& line : jobs.take_lines(size.columns)) lines.push_back(std::move(line));
  if (lines.size() > size.rows) {
    const std::size_t hidden = lines.size() - size.rows + 1;
    lines.resize(size.rows);
    if (size.rows > 1)
      lines.back() =
          styled(shortened(fmt::format("and {} more lines", hidden), size.columns), Style::kFaint);
  }
  return lines;
}

}  // namespace poold::ctl
