#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "server/config/config.h"
#include "server/jobs/disk_space.h"
#include "server/jobs/ledger.h"
#include "server/jobs/waiting_room.h"
#include "server/jobs/writer.h"
#include "server/run/invocation.h"

namespace poold {

/// Permission to run a job, with what its worker needs of the writer's data.
struct Clearance {
  Run run;  ///< Of the next job in line, if another node has taken the one that was asked for.
  std::shared_ptr<const PoolConfig> pool;
  std::shared_ptr<Output> output;  ///< For a command.
  std::stop_token stop;
};

/// How a call ended.
struct CallEnding {
  Time time;
  bool has_result = false;
  std::string error;
  bool error_is_the_handlers = false;
  std::array<std::uint64_t, 2> sizes{};
  SmallOutput output;  ///< What is too large for it is in files.
};

/// Records jobs' starts and ends, and stops them.
class Supervisor {
 public:
  Supervisor(Store& store, Ledger& ledger, WaitingRoom& waiting_room, Writer& writer,
             DiskSpace& disk)
      : store_(store), ledger_(ledger), waiting_room_(waiting_room), writer_(writer), disk_(disk) {}

  // For workers.

  /// Blocks until the job may start, which as a rule is when its start is on disk. Nothing if the
  /// job is not to run after all.
  std::optional<Clearance> clear(const JobPtr& job);
  /// For an idempotent call: blocks only until its acceptance is on disk, and has its start
  /// recorded later. Nothing if it must go by clear().
  std::optional<std::stop_token> clear_in_haste(const JobPtr& job);
  /// For a job that this worker cannot start.
  void put_back(const JobPtr& job);
  void request_stop(const Run& run, v1::JobState state, std::string why);
  void report(const Run& run, Ending ending);
  void report(const Run& run, CallEnding ending, bool was_hasty);
  /// Must come before a worker waits for long, or its last report may wait as well.
  void flush() { writer_.wake(); }
  [[nodiscard]] const OutputFiles& files() const { return ledger_.files(); }

  // For the writer's thread.

  /// True if the job is queued, and then no worker can start it unasked.
  bool holds_back(const JobPtr& job);

  /// Commits why a running job is to stop, then signals it. The first reason given stands,
  /// unless that would have the job retried and this is a cancellation.
  void stop(const JobPtr& job, v1::JobState state, std::string why);

  /// Ends the job as CANCELLED, now unless it is running. Does nothing if it has finished.
  void cancel(const JobPtr& job, std::string why);

  /// Settles the jobs that an earlier daemon of this name left running, and those of any other node
  /// that `is_dead`.
  void settle_orphans(const std::function<bool(const std::string& node)>& is_dead);

  /// From now on a queued job stays queued, even if a worker has already taken it.
  void start_no_more() { starting_ = false; }

 private:
  [[nodiscard]] bool is_due(const JobPtr& job);
  [[nodiscard]] static bool can_run(const JobPtr& job);
  Result<> make_ready(Job& job);
  [[nodiscard]] bool may_start_within_turn(const Job& job) const;
  void start(JobPtr job, std::promise<std::optional<Clearance>> answer);
  void begin(const JobPtr& job, Time when);
  void finish(const Run& run, const Ending& ending);
  void finish(const Run& run, CallEnding& ending);
  [[nodiscard]] bool disregards(const Run& run) const;
  void settle_orphan(const JobPtr& job);
  void conclude(const JobPtr& job, v1::JobState state, Time when);

  Store& store_;
  Ledger& ledger_;
  WaitingRoom& waiting_room_;
  Writer& writer_;
  DiskSpace& disk_;
  std::atomic<bool> starting_ = true;
  std::atomic<std::size_t> unrecorded_bytes_ = 0;  // Of bulky results.
};

}  // namespace poold
