#include "server/jobs/roster.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "server/jobs/overrides.h"

namespace poold {
namespace {

void keep_longer(v1::Percentiles& times, const v1::Percentiles& other) {
  if (other.has_p50() && from_proto(other.p50()) >= from_proto(times.p50())) times = other;
}

void add(v1::OutcomeCounts& sum, const v1::OutcomeCounts& more) {
  const auto& fields = *v1::OutcomeCounts::GetDescriptor();
  const auto& access = *v1::OutcomeCounts::GetReflection();
  for (int index = 0; index < fields.field_count(); ++index) {
    const auto* const field = fields.field(index);
    access.SetUInt64(&sum, field, access.GetUInt64(sum, field) + access.GetUInt64(more, field));
  }
}

// What a node counts even if it only accepts the pool's jobs.
void add_verdicts(v1::PoolStats& sum, const v1::PoolStats& more) {
  sum.set_waiting_count(sum.waiting_count() + more.waiting_count());
  sum.set_rejected_count(sum.rejected_count() + more.rejected_count());
  add(*sum.mutable_outcomes(), more.outcomes());
}

void add(v1::PoolStats& sum, const v1::PoolStats& more) {
  add_verdicts(sum, more);
  sum.set_run_state(std::min(sum.run_state(), more.run_state()));
  sum.set_paused(sum.paused() && more.paused());
  sum.set_core_size(sum.core_size() + more.core_size());
  sum.set_max_size(sum.max_size() + more.max_size());
  sum.set_pool_size(sum.pool_size() + more.pool_size());
  sum.set_largest_pool_size(sum.largest_pool_size() + more.largest_pool_size());
  sum.set_completed_count(sum.completed_count() + more.completed_count());
  keep_longer(*sum.mutable_wait_time(), more.wait_time());
  keep_longer(*sum.mutable_run_time(), more.run_time());
  if (sum.problem().empty()) sum.set_problem(more.problem());
  for (const std::string& key : more.overridden()) {
    if (std::ranges::count(sum.overridden(), key) == 0) sum.add_overridden(key);
  }
}

// The queue and the running jobs are known here, and more exactly than in any report.
void bring_up_to_date(v1::PoolStats& pool, const v1::PoolStats& here, std::uint32_t running) {
  pool.set_queue_size(here.queue_size());
  pool.set_queued_bytes(here.queued_bytes());
  pool.set_scheduled_count(here.scheduled_count());
  pool.set_active_count(running);
  pool.set_task_count(pool.completed_count() + running + here.queue_size());
}

// Over the nodes that are up. `here` is the same pool on this one.
v1::PoolStats sum_of(const v1::PoolStats& here, const std::vector<Node>& nodes) {
  std::optional<v1::PoolStats> sum;
  v1::PoolStats borrowed;
  for (const Node& node : nodes) {
    if (!node.is_up) continue;
    if (const shared::Offer* const offer = offer_of(node, here.name())) {
      if (sum) add(*sum, offer->stats());
      if (!sum) sum = offer->stats();
    }
    for (const v1::PoolStats& pool : node.report.borrowed()) {
      if (pool.name() == here.name()) add_verdicts(borrowed, pool);
    }
  }
  if (sum) {
    add_verdicts(*sum, borrowed);
    return *sum;
  }
  v1::PoolStats without_workers = here;
  without_workers.clear_core_size();
  without_workers.clear_max_size();
  if (here.queue_size() > 0 && nodes.size() > 1)
    without_workers.set_problem("no node that is up has this pool");
  return without_workers;
}

// The pool of a node that is down, which has it paused or not when it returns.
v1::PoolStats awaiting(const Node& node, const std::string& name, const Overrides& overrides) {
  v1::PoolStats pool;
  pool.set_name(name);
  pool.set_run_state(v1::RUN_STATE_TERMINATED);
  pool.set_queue_capacity(offer_of(node, name)->stats().queue_capacity());
  pool.set_paused(override_of(overrides, node.name, name, {}).paused);
  return pool;
}

void log_change(const Node& node) {
  if (node.is_up || node.has_left) {
    spdlog::info("the node {} {}", in_quotes(node.name), node.is_up ? "is up" : "has left");
  } else {
    spdlog::warn("the node {} is down: its lease has ended", in_quotes(node.name));
  }
}

}  // namespace

void Roster::refresh() {
  if (store_ == nullptr) return;
  std::vector<Node> now = store_->nodes();
  std::erase_if(now, [this](const Node& node) { return node.name == ledger_.node(); });
  for (const Node& node : now) {
    if (node.is_up != is_up(node.name)) log_change(node);
  }
  others_ = std::move(now);
  held_.clear();
  held_up_to_sequence_ = UINT64_MAX;
  std::map<std::string, shared::Offer> offers;
  for (const Node& node : others_) {
    for (const shared::Offer& offer : node.report.pools()) {
      if (node.is_up || !offers.contains(offer.stats().name()))
        offers[offer.stats().name()] = offer;
    }
    if (!node.is_up) continue;
    held_.insert(node.report.held().begin(), node.report.held().end());
    held_up_to_sequence_ = std::min(held_up_to_sequence_, node.report.held_up_to_sequence());
  }
  pools_.borrow(offers);
}

shared::Report Roster::own_report() const {
  shared::Report report;
  for (const auto& [name, pool] : pools_) {
    if (pool.runs_here()) *report.add_pools() = pool.offer();
    if (!pool.runs_here()) *report.add_borrowed() = pool.stats();
  }
  if (store_ == nullptr) return report;
  report.set_version(store_->version());
  for (const std::uint64_t id : ledger_.herald().holds().ids()) report.add_held(id);
  report.set_held_up_to_sequence(store_->last_sequence());
  return report;
}

std::vector<Node> Roster::chosen(const std::string& name) const {
  std::vector<Node> nodes{{.name = ledger_.node(), .is_up = true, .report = own_report()}};
  nodes.insert(nodes.end(), others_.begin(), others_.end());
  if (name.empty()) return nodes;
  std::vector<std::string_view> names;
  for (const Node& node : nodes) {
    if (node.name == name) return {node};
    names.push_back(node.name);
  }
  throw Failure(invalid_argument(
      store_ == nullptr
          ? "this daemon shares its store with no other, so there are no nodes to choose from"
          : fmt::format("there is no node {}; the nearest is {}", in_quotes(name),
                        in_quotes(nearest(name.substr(0, limits::kPoolNameBytes), names)))));
}

v1::Stats Roster::stats(const Scope& scope) const {
  v1::Stats here = pools_.stats(scope.pool);
  if (store_ == nullptr && scope.node.empty()) return here;
  std::map<std::pair<std::string, std::string>, std::uint32_t> running;
  for (const JobPtr& job : ledger_.running()) {
    ++running[{job->status.node(), job->pool->name()}];
    ++running[{"", job->pool->name()}];
  }
  // A worker here may also have a job that waits for its process.
  for (const v1::PoolStats& local : here.pools()) {
    std::uint32_t& own = running[{ledger_.node(), local.name()}];
    running[{"", local.name()}] += std::max(own, local.active_count()) - own;
    own = std::max(own, local.active_count());
  }
  const std::vector<Node> nodes = chosen(scope.node);
  v1::Stats all;
  for (const v1::PoolStats& local : here.pools()) {
    if (!scope.node.empty() && offer_of(nodes.front(), local.name()) == nullptr) continue;
    v1::PoolStats& pool = *all.add_pools() =
        scope.node.empty() || nodes.front().is_up
            ? sum_of(local, nodes)
            : awaiting(nodes.front(), local.name(), pools_.overrides());
    bring_up_to_date(pool, local, running[{scope.node, local.name()}]);
    if (const Result<> usable = ledger_.check_store(); !usable)
      pool.set_problem(usable.error().message());
  }
  if (all.pools().empty() && !scope.pool.empty()) throw Failure(not_on_those_nodes(scope.pool));
  for (const Node& node : nodes) {
    v1::NodeStats& listed = *all.add_nodes();
    listed.set_name(node.name);
    listed.set_is_up(node.is_up);
    listed.set_has_left(node.has_left);
    for (const shared::Offer& offer : node.report.pools()) {
      const std::string& name = offer.stats().name();
      const auto local = std::ranges::find(here.pools(), name, &v1::PoolStats::name);
      if (node.is_up && local != here.pools().end())
        bring_up_to_date(*listed.add_pools() = offer.stats(), *local, running[{node.name, name}]);
    }
  }
  return all;
}

bool Roster::is_up(const std::string& name) const {
  const auto node = std::ranges::find(others_, name, &Node::name);
  return node != others_.end() && node->is_up;
}

bool Roster::all_have_heard(std::uint64_t version) const {
  return std::ranges::none_of(others_, [version](const Node& node) {
    return node.is_up && node.report.version() < version;
  });
}

bool Roster::is_held(const Finished& job) const {
  return ledger_.herald().holds().contains(job.id) || held_.contains(job.id) ||
         job.sequence > held_up_to_sequence_;
}

}  // namespace poold
