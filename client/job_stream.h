#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "base/units.h"
#include "client/patience.h"
#include "poold/v1/job_service.pb.h"

namespace poold {

class Connection;

/// Any number of jobs, over SubmitStream. One thread may add jobs while another receives.
///
/// It batches and backs off by itself, and rides through a restart of the daemon: each job gets one
/// verdict and at most one outcome, and is accepted at most once. A spec without a key is given one
/// for that.
class JobStream {
 public:
  /// `options` is the request that jobs are sent in, without any.
  JobStream(std::shared_ptr<const Connection> connection, v1::SubmitStreamRequest options,
            WhenFull when_full, Duration patience);
  JobStream(JobStream&&) noexcept;
  /// Breaks the stream if it has not ended.
  ~JobStream();

  /// These number the jobs from 0, and block while the daemon is not keeping up.
  void add(v1::JobSpec spec);
  /// A job that has been accepted before.
  void add(std::uint64_t id);
  /// There are no more to add.
  void close();

  /// Nothing once the stream is closed and all has been heard. The stream stays open until the next
  /// call, so that a daemon that is shutting down waits while outputs are fetched.
  Result<std::optional<v1::SubmitStreamResponse>> receive();

  /// Breaks the stream for good, and wakes whoever is blocked on it. Any thread may call this.
  void abort();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace poold
