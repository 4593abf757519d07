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

}  // namespace

Lifecycle::Lifecycle(Ledger& ledger, Pools& pools, Gate& gate, Supervisor& supervisor,
                     std::function<void(Phase)> announce)
    : ledger_(ledger),
      pools_(pools),
      gate_(gate),
      supervisor_(supervisor),
      announce_(std::move(announce)) {}

// The pools are paused until they are configured, so every job is in its place before one starts.
void Lifecycle::recover(Store& store, const PoolConfigs& configs) {
  for (auto& [name, change] : store.overrides()) {
    pools_[name].set_override(std::move(change)).value();
  }
  std::size_t queued = 0;
  std::size_t orphans = 0;
  store.for_each_unfinished([&](StoredJob stored) {
    const auto job = std::make_shared<Job>();
    static_cast<StoredJob&>(*job) = std::move(stored);
    job->pool = &pools_[job->pool_name];
    ledger_.adopt(job);
    if (job->state() == v1::JOB_STATE_RUNNING) {
      const auto config = configs.find(job->pool_name);
      supervisor_.settle_orphan(job, config == configs.end() ? nullptr : &config->second);
      ++orphans;
    }
    if (job->state() != v1::JOB_STATE_QUEUED) return;
    job->pool->requeue(job);
    ++queued;
  });
  if (queued > 0) spdlog::info("{} jobs are still queued", queued);
  if (orphans > 0) spdlog::warn("{} jobs were running when the daemon died", orphans);
}

// False if it is there already, or further on.
bool Lifecycle::enter(Phase phase) {
  if (phase <= phase_) return false;
  phase_ = phase;
  gate_.close(shutting_down("the daemon is shutting down, and accepts no new jobs"));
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
  for (const auto& [id, job] : ledger_.jobs()) {
    if (supervisor_.holds_back(job)) queued.push_back(job);
  }
  std::ranges::sort(queued, {}, [](const JobPtr& job) {
    return std::tuple(std::string_view(job->pool->name()), -std::int64_t{job->priority}, job->id());
  });
  for (const JobPtr& job : queued) {
    ledger_.move(job, v1::JOB_STATE_DRAINED);
    drained_.push_back(job->id());
  }
  ledger_.other_changes().drained = drained_;
  stop_running(v1::JOB_STATE_CANCELLED, "the daemon was shut down while it ran");
  spdlog::info("shutting down now: {} queued jobs drained", queued.size());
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
