#pragma once

#include <map>

#include "server/jobs/job_bytes.h"
#include "server/jobs/ledger.h"
#include "server/jobs/writer.h"

namespace poold {

/// The submissions that wait for room in a pool. For the writer's thread.
///
/// The executor keeps the line, and admits from it on whichever thread makes room. The writer hears
/// of that later, and perhaps out of order, so this mirrors the line to give ids in order.
class WaitingRoom {
 public:
  WaitingRoom(Store& store, Ledger& ledger, Writer& writer)
      : store_(store), ledger_(ledger), writer_(writer) {}

  [[nodiscard]] bool can_hold(const Job& job) const;

  /// Offers the job to its pool, and has it wait if it must. False if the pool refused it.
  bool enter(const JobPtr& job);

  /// Accepts a job that its pool has admitted, and before it those that were ahead in line.
  /// Does nothing for one that is already accepted, or withdrawn. One whose key another node has
  /// stored meanwhile is withdrawn, and its subscribers hear of that job instead.
  void seat(const JobPtr& job);

  /// Seats all that have been admitted. It ends every turn, so that no other node is given the same
  /// room.
  void seat_admitted();

  void withdraw(const JobPtr& job, const Error& why);
  /// Those of one pool, or of all if it is null.
  void withdraw_all(const Pool* pool, const Error& why);

 private:
  struct Waiter {
    JobPtr job;
    std::uint64_t last_id = 0;  // Of the store, when it began to wait.
  };
  using Line = std::map<WaitId, Waiter>;

  bool yields_key(const Waiter& waiter);
  void leave(Job& job);

  Store& store_;
  Ledger& ledger_;
  Writer& writer_;
  std::map<const Pool*, Line> lines_;
  JobBytes bytes_;
  Mutex mutex_;
  std::vector<JobPtr> admitted_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
