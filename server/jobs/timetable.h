#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "server/jobs/ledger.h"

namespace poold {

/// Queues the SCHEDULED jobs when their time has come and their dependencies have succeeded. For
/// the writer's thread.
///
/// It acts only on what has been committed, so a crash at any point leaves it enough to go on from.
class Timetable {
 public:
  Timetable(Store& store, Ledger& ledger, Writer& writer)
      : store_(store), ledger_(ledger), writer_(writer) {}

  /// Works out what a new job must wait for. False if nothing. Throws Failure for a dependency that
  /// cannot be found.
  bool plan(Job& job);

  /// For a job that has been committed, or recovered, as SCHEDULED or in a final state. What
  /// follows from that is done in a turn of its own.
  void consider(const JobPtr& job);
  /// For a job whose status is about to be replaced.
  void forget(const Job& job);

  /// From now on a scheduled job stays so, for the next start.
  void queue_no_more() { queueing_ = false; }

 private:
  using Slot = std::pair<Time, std::uint64_t>;

  [[nodiscard]] Result<v1::JobState> committed_state_of(std::uint64_t id) const;
  void act();
  void await_dependencies(const JobPtr& job);
  void tell_dependants(std::uint64_t id, v1::JobState state);
  void await_time(const JobPtr& job);
  void look_again();
  void queue_those_due();
  void queue(const JobPtr& job);

  Store& store_;
  Ledger& ledger_;
  Writer& writer_;
  bool queueing_ = true;
  std::deque<JobPtr> to_act_on_;
  /// The jobs that wait for each job, by their ids. Those that wait for any are not in `by_time_`.
  std::unordered_map<std::uint64_t, std::map<std::uint64_t, JobPtr>> dependants_;
  std::map<Slot, JobPtr> by_time_;
  Writer::Timer next_look_;
};

}  // namespace poold
