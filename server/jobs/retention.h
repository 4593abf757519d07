#pragma once

#include <functional>
#include <vector>

#include "server/config/config.h"
#include "server/jobs/ledger.h"
#include "server/jobs/roster.h"
#include "server/jobs/writer.h"

namespace poold {

/// Expires finished jobs, oldest first, in steps so small that no call waits long for one.
/// For the writer's thread.
///
/// Age is counted in the store's uptime, so no change of the wall clock erases anything. Over the
/// limit in bytes, output files go before any job does. A job that someone holds is passed over.
class Retention {
 public:
  /// `background` is for deleting files, which can take long.
  Retention(Store& store, Ledger& ledger, const Roster& roster, Writer& writer,
            ThreadPoolExecutor& background);

  void configure(const RetentionConfig& config);

  /// For any thread. Throws Failure unless the job has finished.
  [[nodiscard]] static Finished removable(const v1::Job& job);
  /// Deletes these jobs now, and calls `done` once that is on disk.
  void remove(std::vector<Finished> jobs, Task done);

  /// Call it after every commit.
  void consider();

 private:
  struct Step {
    std::vector<Finished> jobs;
    std::vector<Finished> files;
    std::uint64_t most_jobs = 0;
    std::uint64_t held_file_bytes = 0;
    Duration next_look{};  // If there is nothing to do.
  };

  void look_in(Duration delay);
  void take_step();
  void carry_out(Step step, Task done);
  [[nodiscard]] Step choose();
  void choose_by_age(Step& step);
  void choose_files(Step& step);
  void choose_by_pressure(Step& step);
  void scan(std::uint64_t after, bool with_files, Step& step,
            const std::function<bool(Finished&)>& visit);
  [[nodiscard]] bool passes_over(const Finished& job, Step& step) const;
  [[nodiscard]] bool is_over_a_limit() const;

  Store& store_;
  Ledger& ledger_;
  const Roster& roster_;
  Writer& writer_;
  ThreadPoolExecutor& background_;
  RetentionConfig config_;
  Deadline first_look_ = kNever;
  Writer::Timer next_look_{kNever, 0};
  bool stepping_ = false;
  std::uint64_t only_drained_until_ = 0;  // A sequence, so that pressure scans them only once.
};

}  // namespace poold
