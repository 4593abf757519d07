#include "server/jobs/lifecycle.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace poold {
namespace {

Error shutting_down(std::string message) {
  Error error = make_error(v1::ERROR_REASON_SHUTTING_DOWN, std::move(message));
  *error.mutable_retry_delay() = to_proto(std::chrono::seconds(1));
  return error;
}

// For jobs in order of id. One that was scheduled comes after those that were accepted before it
// fell due.
std::vector<JobPtr> in_order_of_queueing(const std::vector<JobPtr>& jobs) {
  std::vector<std::pair<Time, JobPtr>> entries;
  entries.reserve(jobs.size());
  Time accepted;  // It never goes back, though the clock may have.
  for (const JobPtr& job : jobs) {
    accepted = std::max(accepted, from_proto(job->status.submit_time()));
    entries.emplace_back(std::max(accepted, from_proto(job->status.due_time())), job);
  }
  std::ranges::sort(entries, {},
                    [](const auto& entry) { return std::pair(entry.first, entry.second->id()); });
  std::vector<JobPtr> ordered;
  ordered.reserve(jobs.size());
  for (auto& [time, job] : entries) ordered.push_back(std::move(job));
  return ordered;
}

}  // namespace

Lifecycle::Lifecycle(Ledger& ledger, Pools& pools, Gate& gate, Supervisor& supervisor,
                     Timetable& timetable, std::function<void(Phase)> announce)
    : ledger_(ledger),
      pools_(pools),
      gate_(gate),
      supervisor_(supervisor),
      timetable_(timetable),
      announce_(std::move(announce)) {}

// The pools are paused until they are configured, so every job is in its place before one starts.
void Lifecycle::recover(Store& store, const PoolConfigs& configs) {
  for (auto& [name, change] : store.overrides()) {
    pools_[name].set_override(std::move(change)).value();
  }
  std::vector<JobPtr> queued;
  std::vector<JobPtr> scheduled;
  std::size_t orphans = 0;
  store.for_each_unfinished([&](StoredJob stored) {
    const auto job = std::make_shared<Job>();
    static_cast<StoredJob&>(*job) = std::move(stored);
    job->pool = &pools_[std::string(job->pool_name())];
    ledger_.adopt(job);
    if (job->state() == v1::JOB_STATE_RUNNING) {
      const auto config = configs.find(job->pool->name());
      supervisor_.settle_orphan(job, config == configs.end() ? nullptr : &config->second);
      ++orphans;
    }
    if (job->state() == v1::JOB_STATE_SCHEDULED && !job->changed) scheduled.push_back(job);
    if (job->state() == v1::JOB_STATE_QUEUED) queued.push_back(job);
  });
  for (const JobPtr& job : in_order_of_queueing(queued)) {
    job->pool->line_up(*job);
    job->pool->requeue(job);
  }
  for (const JobPtr& job : scheduled) timetable_.consider(job);
  if (!queued.empty()) spdlog::info("{} jobs are still queued", queued.size());
  if (orphans > 0) spdlog::warn("{} jobs were running when the daemon died", orphans);
}

// False if it is there already, or further on.
bool Lifecycle::enter(Phase phase) {
  if (phase <= phase_) return false;
  phase_ = phase;
  gate_.close(shutting_down("the daemon is shutting down, and accepts no new jobs"));
  timetable_.queue_no_more();
  announce_(phase);
  return true;
}

void Lifecycle::shutdown() {
  if (!enter(Phase::kDraining)) return;
  spdlog::info("shutting down once the queued jobs have run");
  for (auto& [name, pool] : pools_) {
    if (pool.config()) {
      pool.executor().shutdown();
    } else {
      pool.executor().shutdown_now();  // Its jobs stay queued in the store.
    }
  }
}

void Lifecycle::stop_starting() {
  if (!enter(Phase::kStopping)) return;
  supervisor_.start_no_more();
  for (auto& [name, pool] : pools_) pool.executor().shutdown_now();
}

// The ledger has all that the executors gave up, and also what a worker had taken but not started.
std::vector<std::uint64_t> Lifecycle::shutdown_now() {
  stop_starting();
  std::vector<JobPtr> queued;
  std::vector<JobPtr> scheduled;
  for (const auto& [id, job] : ledger_.jobs()) {
    if (supervisor_.holds_back(job)) queued.push_back(job);
    if (job->state() == v1::JOB_STATE_SCHEDULED) scheduled.push_back(job);
  }
  std::ranges::sort(queued, {}, [](const JobPtr& job) {
    return std::tuple(std::string_view(job->pool->name()), -std::int64_t{job->priority},
                      job->ticket);
  });
  queued.insert(queued.end(), scheduled.begin(), scheduled.end());
  for (const JobPtr& job : queued) {
    ledger_.move(job, v1::JOB_STATE_DRAINED);
    drained_.push_back(job->id());
  }
  ledger_.other_changes().drained = drained_;
  stop_running(v1::JOB_STATE_CANCELLED, "the daemon was shut down while it ran");
  spdlog::info("shutting down now: {} jobs drained", queued.size());
  return drained_;
}

void Lifecycle::stop_running(v1::JobState state, const std::string& why) {
  for (const auto& [id, job] : ledger_.jobs()) supervisor_.stop(job, state, why);
}

void Lifecycle::count_terminated_pool() {
  if (++terminated_pools_ < pools_.size()) return;
  ledger_.on_commit([this] {
    ledger_.close(shutting_down("the daemon has shut down, and keeps the job for its next start"));
    enter(Phase::kStopped);
  });
}

}  // namespace poold
