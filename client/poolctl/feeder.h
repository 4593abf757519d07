#pragma once

#include <condition_variable>
#include <map>
#include <optional>
#include <thread>

#include "client/job_stream.h"
#include "client/poolctl/batch_input.h"
#include "poold/mutex.h"

namespace poold::ctl {

/// The sending half of a batch: a thread that reads the input and submits it.
class Feeder {
 public:
  struct Progress {
    std::uint64_t sent = 0;
    std::uint64_t settled = 0;
  };

  Feeder(BatchInput& input, JobStream& stream, std::uint64_t most_unsettled);
  /// Breaks the stream, and joins.
  ~Feeder();
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;

  /// The line that the stream's job `index` came from, until that is settled.
  [[nodiscard]] std::uint64_t line_of(std::uint64_t index) const;
  /// The same for all that are unsettled.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> unsettled_lines() const;
  /// Nothing more will be heard of this job.
  void settle(std::uint64_t index);
  /// Submits no more.
  void stop() { thread_.request_stop(); }

  [[nodiscard]] Progress progress() const;
  /// Why the input was not read to its end, if it was at fault.
  [[nodiscard]] std::optional<Error> bad_input() const;

 private:
  void feed(const std::stop_token& stop);
  void add(v1::JobSpec spec, std::uint64_t line_number, const std::stop_token& stop);

  BatchInput& input_;
  JobStream& stream_;
  const std::uint64_t most_unsettled_;

  mutable Mutex mutex_;
  std::condition_variable_any settled_;
  std::map<std::uint64_t, std::uint64_t> lines_ POOLD_GUARDED_BY(mutex_);
  std::uint64_t sent_ POOLD_GUARDED_BY(mutex_) = 0;
  std::optional<Error> bad_input_ POOLD_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace poold::ctl
