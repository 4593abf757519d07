#pragma once

#include <functional>
#include <vector>

#include "server/jobs/gate.h"
#include "server/jobs/ledger.h"
#include "server/jobs/pools.h"
#include "server/jobs/supervisor.h"

namespace poold {

/// The engine goes through these in order, and may skip kDraining or kStopping.
enum class Phase {
  kServing,
  kDraining,  ///< Accepts no job, and runs the queued ones.
  kStopping,  ///< Starts no job either.
  kStopped,   ///< Has no job running. Only questions are answered.
};

/// The three ways in which the engine stops. For the writer's thread.
class Lifecycle {
 public:
  Lifecycle(Ledger& ledger, Pools& pools, Gate& gate, Supervisor& supervisor, Timetable& timetable,
            std::function<void(Phase)> announce);

  /// Runs what is queued, then stops.
  void shutdown();
  /// Cancels the running jobs. If it `drains`, the others become DRAINED.
  void shutdown_now(bool drains);
  /// The queued ones in the order of the queues, then the scheduled ones. Until they are committed,
  /// another node may still take some.
  [[nodiscard]] std::vector<std::uint64_t> drained() const;
  /// Keeps the queued jobs for the next start, and lets the running ones finish.
  void stop_starting();
  /// Stops the jobs that run here, which will end in `state`.
  void stop_running(v1::JobState state, const std::string& why);

  /// Must follow the termination of each pool.
  void count_terminated_pool();

  [[nodiscard]] Phase phase() const { return phase_; }

 private:
  bool enter(Phase phase);
  void drain();

  Ledger& ledger_;
  Pools& pools_;
  Gate& gate_;
  Supervisor& supervisor_;
  Timetable& timetable_;
  const std::function<void(Phase)> announce_;
  Phase phase_ = Phase::kServing;
  std::size_t terminated_pools_ = 0;
  std::vector<JobPtr> drained_;
};

}  // namespace poold
