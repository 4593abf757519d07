#pragma once

#include <future>
#include <optional>

#include "base/locations.h"
#include "server/config/config.h"
#include "server/jobs/disk_space.h"
#include "server/jobs/ledger.h"
#include "server/jobs/waiting_room.h"
#include "server/jobs/writer.h"
#include "server/run/command_runner.h"

namespace poold {

/// Takes a job from its start to its end. run() is for workers, the rest for the writer's thread.
class Supervisor {
 public:
  Supervisor(Ledger& ledger, WaitingRoom& waiting_room, Writer& writer, DiskSpace& disk,
             Launcher& launcher)
      : ledger_(ledger),
        waiting_room_(waiting_room),
        writer_(writer),
        disk_(disk),
        launcher_(launcher) {}

  /// Waits until the job's start is on disk, runs it, and hands its outcome to the writer.
  void run(const JobPtr& job, const TaskContext& context);

  /// Commits why a running job is to stop, then signals it. The first reason given stands.
  void stop(const JobPtr& job, v1::JobState state, std::string why);

  /// Ends the job as CANCELLED, now if it is queued. Does nothing if it has finished.
  void cancel(const JobPtr& job, std::string why);

  /// Settles a job that was running when the daemon died.
  void settle_orphan(const JobPtr& job);

  /// From now on a queued job stays queued, even if a worker has already taken it.
  void start_no_more() { starting_ = false; }

 private:
  /// Permission to run, with what the worker needs of the writer's data.
  struct Clearance {
    std::uint32_t attempt = 0;
    std::shared_ptr<const PoolConfig> pool;
    std::shared_ptr<Output> output;
    std::stop_token stop;
  };

  void start(const JobPtr& job, std::promise<std::optional<Clearance>> answer);
  void finish(const JobPtr& job, const Ending& ending);

  Ledger& ledger_;
  WaitingRoom& waiting_room_;
  Writer& writer_;
  DiskSpace& disk_;
  Launcher& launcher_;
  const Account account_ = this_account();
  bool starting_ = true;
};

}  // namespace poold
