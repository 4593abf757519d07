#pragma once

#include <vector>

#include "server/jobs/pools.h"
#include "server/jobs/supervisor.h"
#include "server/jobs/timetable.h"
#include "server/store/shared_store.h"

namespace poold {

/// Brings the ledger and the pools' queues in line with what an earlier daemon or another node has
/// committed. For the writer's thread. If it throws Failure, recover() must follow.
///
/// Every node has every queued job in its own executor, and gives it up when another starts it. So
/// capacity, priority and the rejection policies hold for them all, and none hoards a job.
class Mirror {
 public:
  Mirror(Store& store, Ledger& ledger, Pools& pools, Supervisor& supervisor, Timetable& timetable)
      : store_(store),
        ledger_(ledger),
        pools_(pools),
        supervisor_(supervisor),
        timetable_(timetable) {}

  /// Reads all the unfinished jobs.
  void recover();
  void hear(std::vector<News::OfJob> news);

 private:
  [[nodiscard]] JobPtr hear(News::OfJob& news);
  void hear_of_own(const JobPtr& job, const v1::Job& status);
  void hear_of_ended(const JobPtr& job);
  void fence_off(Job& job);
  void overwrite(const JobPtr& job, News::OfJob& news);

  Store& store_;
  Ledger& ledger_;
  Pools& pools_;
  Supervisor& supervisor_;
  Timetable& timetable_;
};

}  // namespace poold
