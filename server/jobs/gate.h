#pragma once

#include "server/jobs/disk_space.h"
#include "server/jobs/ledger.h"
#include "server/jobs/pools.h"
#include "server/jobs/waiting_room.h"

namespace poold {

struct Submission {
  JobPtr job;  ///< From make_job().
  Subscription subscription;
  bool wait_for_room = false;
  /// Set if it is being sent again. See SubmitStreamRequest.
  std::optional<Duration> first_sent_ago = {};
  std::uint64_t last_heard_id = 0;
};

/// Decides what becomes of each submission. For the writer's thread.
///
/// There is no scheduler in front of the pool: to admit a job is to hand it to the executor, and
/// when the executor gives it back, the pool's rejection policy applies.
class Gate {
 public:
  Gate(Store& store, Ledger& ledger, Pools& pools, WaitingRoom& waiting_room, DiskSpace& disk)
      : store_(store), ledger_(ledger), pools_(pools), waiting_room_(waiting_room), disk_(disk) {}

  /// The subscription gets a verdict, now or after a commit.
  void admit(Submission submission);

  /// Refuses the waiting submissions, and all later ones that do not have a known key.
  void close(const Error& why);

 private:
  bool answer_known_key(const Submission& submission);
  void offer(const JobPtr& job, bool wait_for_room);
  void reject(const JobPtr& job, Task task);
  void displace_oldest(const JobPtr& job, Task task);
  void discard(const JobPtr& job, const char* why);

  Store& store_;
  Ledger& ledger_;
  Pools& pools_;
  WaitingRoom& waiting_room_;
  DiskSpace& disk_;
  std::optional<Error> closed_;
};

}  // namespace poold
