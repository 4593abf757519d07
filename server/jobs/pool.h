#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "poold/shared/news.pb.h"
#include "poold/thread_pool_executor.h"
#include "poold/v1/admin_service.pb.h"
#include "server/config/config.h"
#include "server/jobs/job_queue.h"
#include "server/jobs/tally.h"
#include "server/run/resident.h"

namespace poold {

/// What a pool calls, on its workers' threads or any other.
struct PoolHooks {
  /// Is the whole life of a worker's thread, in which it must call `work`.
  std::function<void(Pool&, const std::function<void()>& work)> attend;
  std::function<void()> on_idle;
  std::function<void()> on_thread_shortage;
  std::function<void()> terminated;
};

/// A named executor, and what the daemon knows about it. For the writer's thread.
///
/// Its settings are the defaults, under the config file's, under an admin's override.
class Pool {
 public:
  /// It starts no job until it is configured.
  Pool(std::string name, const Launcher& launcher, const PoolHooks& hooks);

  /// Takes the config file's table, or null if the file no longer has one.
  void configure(const PoolConfig* config, PoolOverride change = {});
  /// For a configured pool. The settings of one that it cannot have are dropped.
  void set_override(PoolOverride change);

  /// Why the configured pool cannot run this job, if it cannot.
  Result<> can_run(const Job& job) const;

  /// Gives the job the last place in the queue, before it is offered or requeued.
  void line_up(Job& job) { job.ticket = Ticket{++last_ticket_}; }
  [[nodiscard]] static Task task_for(JobPtr job);
  /// Queues a job that was accepted before, in its place. A pool that has stopped ignores it,
  /// and the job stays queued in the store.
  void requeue(const JobPtr& job);
  /// Likewise for one that a worker took and could not start.
  void put_back(const JobPtr& job);
  /// Keeps such a job out of the queue until the configuration changes.
  void set_aside(const JobPtr& job, const Error& why);
  /// Takes a job out of the waiting line or the queue, if it is still there.
  void take_back(const Job& job);
  /// For a worker whose job has gone to another node: the next that is like it, if there is one.
  [[nodiscard]] JobPtr take_instead_of(const Job& gone);

  /// The rejection of a job that found the pool full.
  [[nodiscard]] Error saturation(const Job& job) const;
  /// POOL_SATURATED if no more jobs can be scheduled.
  Result<> can_schedule(const Job& job) const;
  [[nodiscard]] v1::PoolStats stats() const;
  /// For a pool that runs here.
  [[nodiscard]] shared::Offer offer() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Null while it is not in the config file.
  [[nodiscard]] const std::shared_ptr<const PoolConfig>& config() const { return config_; }
  [[nodiscard]] bool runs_here() const { return config_ && !config_->runs_elsewhere; }
  [[nodiscard]] const v1::PoolSettings& settings() const { return settings_; }
  [[nodiscard]] const PoolOverride& admin_override() const { return override_; }
  [[nodiscard]] const JobQueue& queue() const { return *queue_; }
  [[nodiscard]] ThreadPoolExecutor& executor() { return executor_; }
  /// Whether a job that a worker has taken should go back into the queue.
  [[nodiscard]] bool starts_none() const {
    return !runs_here() || (override_.paused && !executor_.is_shutdown());
  }
  [[nodiscard]] JobBytes& scheduled() { return scheduled_; }
  [[nodiscard]] Tally& tally() { return tally_; }

  // For workers.

  /// Brings `known` up to date, and takes no lock unless it is behind.
  void refresh(std::shared_ptr<const PoolConfig>& known) const;
  [[nodiscard]] bool is_paused() const { return is_paused_; }
  [[nodiscard]] Residence& residence() { return residence_; }
  [[nodiscard]] Departures& departures() { return departures_; }

 private:
  void assign_program();
  [[nodiscard]] Error full(const std::string& state, bool by_bytes, Duration delay) const;

  Pool(std::string name, const Launcher& launcher, const PoolHooks& hooks,
       std::unique_ptr<JobQueue> queue);

  const std::string name_;
  const Launcher& launcher_;
  mutable Mutex config_mutex_;  // For changing config_, and for reading it on another thread.
  std::shared_ptr<const PoolConfig> config_;
  std::atomic<const PoolConfig*> current_config_ = nullptr;
  Result<> can_enforce_own_;  // Its account and its limits.
  PoolOverride override_;
  std::atomic<bool> is_paused_ = false;  // The override's, for the workers.
  v1::PoolSettings settings_;
  std::uint64_t last_ticket_ = 0;
  Tally tally_;
  JobBytes scheduled_;
  std::map<std::uint64_t, JobPtr> set_aside_;
  std::string why_set_aside_;
  std::uint64_t false_starts_ = 0;  // Which the executor has counted as completed tasks.
  Residence residence_{name_};
  Departures departures_;
  JobQueue* queue_;  // The executor's.
  ThreadPoolExecutor executor_;
};

}  // namespace poold
