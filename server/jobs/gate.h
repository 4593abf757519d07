#pragma once

#include "server/jobs/disk_space.h"
#include "server/jobs/ledger.h"
#include "server/jobs/pools.h"
#include "server/jobs/retries.h"
#include "server/jobs/submission.h"
#include "server/jobs/timetable.h"
#include "server/jobs/waiting_room.h"

namespace poold {

/// Decides what becomes of each submission. For the writer's thread.
///
/// There is no scheduler in front of the pool: to admit a job is to hand it to the executor, and
/// when the executor gives it back, the pool's rejection policy applies.
class Gate {
 public:
  Gate(Store& store, Ledger& ledger, Pools& pools, WaitingRoom& waiting_room, Timetable& timetable,
       DiskSpace& disk)
      : store_(store),
        ledger_(ledger),
        pools_(pools),
        waiting_room_(waiting_room),
        timetable_(timetable),
        disk_(disk) {}

  /// The subscription gets a verdict, now or after a commit.
  void admit(Submission submission);

  /// Refuses the waiting submissions, and all later ones that do not have a known key.
  void close(const Error& why);

 private:
  bool check(const JobPtr& job, const Caller& caller);
  void offer(const JobPtr& job, bool wait_for_room);
  void reject(const JobPtr& job, Task task);
  void displace_oldest(const JobPtr& job, Task task);
  void discard(const JobPtr& job, const char* why);

  Store& store_;
  Ledger& ledger_;
  Pools& pools_;
  WaitingRoom& waiting_room_;
  Timetable& timetable_;
  DiskSpace& disk_;
  Retries retries_{store_};
  std::optional<Error> closed_;
};

}  // namespace poold
