#pragma once

#include <functional>
#include <memory>
#include <string>

#include "poold/thread_pool_executor.h"
#include "poold/v1/admin_service.pb.h"
#include "server/config/config.h"
#include "server/jobs/job_queue.h"
#include "server/jobs/tally.h"

namespace poold {

/// What a pool calls, on its workers' threads or any other.
struct PoolHooks {
  RunJob run;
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
  Pool(std::string name, const PoolHooks& hooks);

  /// Takes the config file's table, or null if the file no longer has one. The parts of the
  /// override whose keys were edited since it was made are dropped.
  void configure(const PoolConfig* config);
  /// Fails, changing nothing, if the settings would be impossible.
  Result<> set_override(PoolOverride change);
  /// The override that results from a request.
  [[nodiscard]] PoolOverride override_for(const v1::UpdatePoolRequest& request) const;

  [[nodiscard]] Task task_for(JobPtr job) const;
  /// Takes a job out of the waiting line or the queue, if it is still there.
  void take_back(const Job& job);

  /// The rejection of a job that found the pool full.
  [[nodiscard]] Error saturation(const Job& job) const;
  [[nodiscard]] v1::PoolStats stats() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Null while it is not in the config file.
  [[nodiscard]] const std::shared_ptr<const PoolConfig>& config() const { return config_; }
  [[nodiscard]] const v1::PoolSettings& settings() const { return settings_; }
  [[nodiscard]] const PoolOverride& admin_override() const { return override_; }
  [[nodiscard]] const JobQueue& queue() const { return *queue_; }
  [[nodiscard]] ThreadPoolExecutor& executor() { return executor_; }
  [[nodiscard]] Tally& tally() { return tally_; }

 private:
  Pool(std::string name, const PoolHooks& hooks, std::unique_ptr<JobQueue> queue);

  const std::string name_;
  const RunJob& run_;
  std::shared_ptr<const PoolConfig> config_;
  PoolOverride override_;
  v1::PoolSettings settings_;
  Tally tally_;
  JobQueue* queue_;  // The executor's.
  ThreadPoolExecutor executor_;
};

}  // namespace poold
