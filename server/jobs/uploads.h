#pragma once

#include <deque>
#include <future>

#include "server/jobs/ledger.h"

namespace poold {

/// Copies the output of this node's jobs to a shared store, where every node can read it.
///
/// It goes with the commits, a little in each. So it is fenced as they are, a job rides out an
/// outage, and the sizes in a running job's status say how much has arrived.
class Uploads {
 public:
  Uploads(Ledger& ledger, Writer& writer) : ledger_(ledger), writer_(writer) {}

  /// For a worker whose attempt has ended. Blocks until the streams that have files will be
  /// committed no later than its outcome.
  Result<> finish(const Run& run, std::shared_ptr<Output> output);

  // For the writer's thread.

  /// Has the next commits take what the running commands have written so far.
  void catch_up() { is_behind_ = true; }
  /// Must come before each commit.
  void contribute();

 private:
  struct Finishing {
    Run run;
    std::shared_ptr<Output> output;
    std::promise<Result<>> done;
  };

  bool send(const JobPtr& job, const Output& output, std::uint64_t shortest);
  bool send_the_rest(Finishing& finishing);

  Ledger& ledger_;
  Writer& writer_;
  std::deque<Finishing> finishing_;
  bool is_behind_ = false;
  std::size_t room_ = 0;  // In this commit.
};

}  // namespace poold
