#pragma once

#include <array>
#include <future>
#include <memory>

#include "client/client.h"
#include "poold/mutex.h"

namespace poold {

/// Jobs as futures. Any number of threads may share it.
///
/// Whatever is submitted while earlier jobs are on their way goes in one batch, so it is as quick
/// for one job as a blocking call, and many times faster for many. Like a JobStream, it backs off,
/// rides through a restart of the daemon, and blocks while the daemon is not keeping up.
class Submitter {
 public:
  explicit Submitter(Client client, WhenFull when_full = WhenFull::kBackOff);
  /// Waits until every future is ready.
  ~Submitter();
  Submitter(const Submitter&) = delete;
  Submitter& operator=(const Submitter&) = delete;

  /// Ready once the job is on disk. It has only its id and state.
  std::future<Result<v1::Job>> submit(v1::JobSpec spec);
  /// Ready once it has finished. It has a handler's whole result, however large.
  std::future<Result<v1::Job>> run(v1::JobSpec spec);

 private:
  class Lane;

  std::future<Result<v1::Job>> add(v1::JobSpec spec, bool awaits_outcome);

  const Client client_;
  const WhenFull when_full_;
  Mutex mutex_;
  /// Without and with outcomes. Each is made when it is needed, and again if it has broken.
  std::array<std::unique_ptr<Lane>, 2> lanes_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
