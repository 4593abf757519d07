// poolctl stats, resize, pause and resume.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/enum_names.h"
#include "base/limits.h"
#include "base/text.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"

namespace poold::ctl {
namespace {

std::string median_of(const v1::Percentiles& times) {
  return times.has_p50() ? format_duration(from_proto(times.p50())) : "-";
}

// Those of row_of() that are about the queue.
constexpr int kFirstSharedColumn = 6;
constexpr int kSharedColumns = 3;

Table::Row row_of(const v1::PoolStats& pool) {
  const auto number = [](std::uint64_t value) { return std::to_string(value); };
  return {pool.name() + (pool.overridden().empty() ? "" : "*"),
          state_of(pool),
          number(pool.core_size()),
          number(pool.max_size()),
          number(pool.pool_size()),
          number(pool.active_count()),
          number(pool.queue_size()),
          format_capacity(pool.queue_capacity()),
          number(pool.scheduled_count()),
          number(pool.outcomes().succeeded()),
          number(failures_of(pool)),
          number(pool.rejected_count()),
          median_of(pool.wait_time()),
          median_of(pool.run_time())};
}

// Under the totals, each node's own row.
void add_rows(Table& table, const v1::PoolStats& total, const v1::Stats& now) {
  table.add(row_of(total));
  if (now.nodes_size() < 2) return;
  std::map<std::string, const v1::PoolStats*> by_node;
  for (const v1::NodeStats& node : now.nodes()) {
    const auto pool = std::ranges::find(node.pools(), total.name(), &v1::PoolStats::name);
    if (pool != node.pools().end()) by_node.emplace(node.name(), &*pool);
  }
  for (const auto& [node, pool] : by_node) {
    Table::Row row = row_of(*pool);
    row.front().text.replace(0, total.name().size(), "  " + node);
    std::fill_n(row.begin() + kFirstSharedColumn, kSharedColumns, "");
    table.add(std::move(row));
  }
}

v1::PoolSettings settings_from(const ResizeOptions& resize) {
  v1::PoolSettings settings;
  if (const auto core = resize.size ? resize.size : resize.core) settings.set_core_size(*core);
  if (const auto max = resize.size ? resize.size : resize.max) settings.set_max_size(*max);
  if (resize.queue) settings.set_queue_capacity(argument("--queue", parse_capacity(*resize.queue)));
  if (resize.queue_bytes) {
    settings.set_queue_bytes(argument("--queue-bytes", parse_size(*resize.queue_bytes)));
  }
  if (resize.keep_alive) {
    *settings.mutable_keep_alive() =
        to_proto(argument("--keep-alive", parse_duration(*resize.keep_alive)));
  }
  if (resize.rejection) {
    settings.set_rejection(
        argument("--rejection", parse_enum<v1::RejectionPolicy>(*resize.rejection)));
  }
  if (resize.growth)
    settings.set_growth(argument("--growth", parse_enum<v1::Growth>(*resize.growth)));
  return settings;
}

std::vector<std::pair<const char*, std::string>> in_words(const v1::PoolSettings& settings) {
  return {{"core", std::to_string(settings.core_size())},
          {"max", std::to_string(settings.max_size())},
          {"queue", format_capacity(settings.queue_capacity())},
          {"queue-bytes", format_size(settings.queue_bytes())},
          {"keep-alive", format_duration(from_proto(settings.keep_alive()))},
          {"rejection", name_of(settings.rejection())},
          {"growth", name_of(settings.growth())}};
}

std::string changes_in(const v1::UpdatePoolResponse& response) {
  const auto before = in_words(response.before());
  const auto after = in_words(response.after());
  std::vector<std::string> changes;
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (before[index] == after[index]) continue;
    changes.push_back(
        fmt::format("{} {} -> {}", before[index].first, before[index].second, after[index].second));
  }
  return changes.empty() ? "nothing changed" : fmt::format("{}", fmt::join(changes, ", "));
}

// Java's rules can keep a resize from changing how many jobs run.
std::optional<std::string> caveat_to(const v1::UpdatePoolResponse& response,
                                     const v1::PoolStats& now) {
  const v1::PoolSettings& before = response.before();
  const v1::PoolSettings& after = response.after();
  const bool queue_has_room = after.queue_capacity() == kUnboundedCapacity ||
                              std::cmp_less(now.queue_size(), after.queue_capacity());
  if (after.max_size() > before.max_size() && after.max_size() > std::max(after.core_size(), 1U) &&
      after.growth() == v1::GROWTH_QUEUE_FIRST && queue_has_room) {
    return fmt::format(
        "workers above core {} start only when the queue is full{}; to run more now, use --size {} "
        "or --growth eager",
        after.core_size(),
        after.queue_capacity() == kUnboundedCapacity
            ? ", which it never is"
            : fmt::format(", at {} jobs", after.queue_capacity()),
        after.max_size());
  }
  if (const std::uint32_t workers = std::min(now.pool_size(), after.max_size());
      after.core_size() < before.core_size() && workers > std::max(after.core_size(), 1U) &&
      now.queue_size() > 0) {
    return fmt::format(
        "workers above core leave only when they are idle, so {} go on until the queue is empty; "
        "to run fewer now, use --size {}",
        workers, std::max(after.core_size(), 1U));
  }
  return {};
}

bool is_shown(const v1::PoolStats& pool, const Options& options) {
  return options.selection.pool || is_of_interest(pool);
}

int print_pause(const v1::Stats& stats, const Options& options) {
  if (options.json) print(json_line(stats));
  for (const v1::PoolStats& pool : stats.pools()) {
    if (options.json || !is_shown(pool, options)) continue;
    print(fmt::format("{}: {}, with {} running and {} queued\n", printable(pool.name()),
                      pool.paused() ? "paused" : "resumed", pool.active_count(),
                      pool.queue_size()));
  }
  return 0;
}

}  // namespace

int stats(const Client& client, const Options& options) {
  Table table({"POOL", "STATE", "CORE", "MAX", "WORKERS", "ACTIVE", "QUEUED", "CAPACITY",
               "SCHEDULED", "SUCCEEDED", "FAILED", "REJECTED", "WAIT p50", "RUN p50"},
              {"WORKERS", "CAPACITY", "WAIT p50", "CORE", "SCHEDULED", "RUN p50", "REJECTED",
               "SUCCEEDED", "FAILED"});
  const auto print_stats = [&](const v1::Stats& now) {
    if (options.json) return print(json_line(now));
    for (const v1::PoolStats& pool : now.pools()) {
      if (is_shown(pool, options)) add_rows(table, pool, now);
    }
    table.flush();
  };
  if (options.watch) {
    const Duration interval =
        argument("--interval", parse_duration(options.interval.value_or("1s")));
    client.watch_stats(scope_of(options), interval, print_stats).value();
    return 0;
  }
  const v1::Stats now = client.stats(scope_of(options)).value();
  print_stats(now);
  if (options.json) return 0;
  for (const v1::NodeStats& node : now.nodes()) {
    if (node.has_left()) {
      print(fmt::format("the node {} has left\n", printable(node.name())));
    } else if (!node.is_up()) {
      print(fmt::format("! the node {} is down\n", printable(node.name())));
    }
  }
  for (const v1::PoolStats& pool : now.pools()) {
    if (!pool.problem().empty() && is_shown(pool, options))
      print(fmt::format("! {}: {}\n", printable(pool.name()), printable(pool.problem())));
    if (pool.overridden().empty()) continue;
    print(fmt::format("* {}: {} set by resize, over the config file\n", printable(pool.name()),
                      printable(fmt::format("{}", fmt::join(pool.overridden(), ", ")))));
  }
  return 0;
}

int resize(const Client& client, const Options& options) {
  v1::UpdatePoolRequest request;
  const Scope scope = scope_of(options);
  request.set_pool(scope.pool);
  request.set_node(scope.node);
  *request.mutable_settings() = settings_from(options.resize);
  request.set_reset(options.resize.reset);
  if (!request.reset() && request.settings().ByteSizeLong() == 0) {
    throw Failure(
        invalid_argument("say what to change, such as --size 8; see poolctl resize --help"));
  }
  const v1::UpdatePoolResponse response = client.update_pool(request).value();
  const std::string name = options.selection.pool.value_or(std::string(kDefaultPool));
  print(options.json ? json_line(response) : fmt::format("{}: {}\n", name, changes_in(response)));
  if (Result<v1::Stats> now = client.stats({.pool = name}); now && now->nodes().empty()) {
    if (const std::optional<std::string> caveat = caveat_to(response, now->pools(0)))
      complain(*caveat);
  }
  return 0;
}

int pause(const Client& client, const Options& options) {
  return print_pause(client.pause(scope_of(options), options.wait).value(), options);
}

int resume(const Client& client, const Options& options) {
  return print_pause(client.resume(scope_of(options)).value(), options);
}

}  // namespace poold::ctl
