#pragma once

#include <vector>

#include "client/client.h"
#include "client/poolctl/options.h"
#include "client/poolctl/progress_line.h"

namespace poold::ctl {

/// Prints what became of a batch's jobs, each as it is given, and sums them up.
class BatchReport {
 public:
  BatchReport(const Client& client, const Options& options) : client_(client), options_(options) {}

  /// Prints its output or its id, and says so if it did not succeed. Throws Failure.
  void present(const v1::Outcome& outcome, std::uint64_t line);
  [[nodiscard]] bool shows_progress() const { return progress_.is_on_terminal(); }
  void show_progress(Progress now);
  void clear_progress() { progress_.clear(); }

  [[nodiscard]] std::uint64_t presented() const { return presented_; }
  /// Names the failures and how to retry them. Returns the exit status that they make.
  [[nodiscard]] int sum_up() const;

 private:
  [[nodiscard]] Result<> print_job(const v1::Outcome& outcome, bool failed) const;
  [[nodiscard]] Result<> print_whole_output(const v1::Outcome& outcome) const;
  [[nodiscard]] std::string how_to_retry() const;

  const Client& client_;
  const Options& options_;
  const Deadline start_ = Deadline::clock::now();
  ProgressLine progress_;
  std::uint64_t presented_ = 0;
  std::uint64_t discarded_ = 0;
  std::vector<std::uint64_t> failed_lines_;
  std::vector<std::uint64_t> ids_to_retry_;
};

}  // namespace poold::ctl
