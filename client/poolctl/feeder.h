#pragma once

#include <condition_variable>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "client/job_stream.h"
#include "client/poolctl/batch_input.h"
#include "client/poolctl/line_ids.h"
#include "client/poolctl/progress_line.h"
#include "poold/mutex.h"

namespace poold::ctl {

/// The sending half of a batch: a thread that reads the input and submits it.
class Feeder {
 public:
  Feeder(BatchInput& input, JobStream& stream, std::uint64_t most_unsettled);
  /// Breaks the stream, and joins.
  ~Feeder();
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;

  /// The line that the stream's job `index` came from, until that is settled.
  [[nodiscard]] std::uint64_t line_of(std::uint64_t index) const;
  /// The same for all that are unsettled.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> unsettled_lines() const;
  /// Later lines may be waiting to know its id.
  void hear(const v1::Verdict& verdict);
  /// Nothing more will be heard of this job.
  void settle(std::uint64_t index);
  /// Submits no more.
  void stop() { thread_.request_stop(); }

  [[nodiscard]] Progress progress() const;
  /// Those that it has not submitted, because a line that they were to run after became no job.
  [[nodiscard]] std::vector<std::uint64_t> stranded_lines() const;
  /// Why the input was not read to its end, if it was at fault.
  [[nodiscard]] std::optional<Error> bad_input() const;

 private:
  void feed(const std::stop_token& stop);
  void add(v1::JobSpec spec, std::uint64_t line_number, const std::stop_token& stop);

  bool turn_lines_into_ids(v1::JobSpec& spec, const std::stop_token& stop);

  BatchInput& input_;
  JobStream& stream_;
  const std::uint64_t most_unsettled_;

  mutable Mutex mutex_;
  std::condition_variable_any settled_;
  std::map<std::uint64_t, std::uint64_t> lines_ POOLD_GUARDED_BY(mutex_);
  std::uint64_t sent_ POOLD_GUARDED_BY(mutex_) = 0;
  bool has_read_all_ POOLD_GUARDED_BY(mutex_) = false;
  // For a file of specs.
  std::set<std::uint64_t> lines_without_verdict_ POOLD_GUARDED_BY(mutex_);
  LineIds ids_ POOLD_GUARDED_BY(mutex_);
  std::vector<std::uint64_t> stranded_ POOLD_GUARDED_BY(mutex_);
  std::optional<Error> bad_input_ POOLD_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace poold::ctl
