#pragma once

#include "server/jobs/holds.h"
#include "server/jobs/job.h"
#include "server/jobs/output_files.h"

namespace poold {

/// Tells subscribers what has been committed of jobs. For the writer's thread.
class Herald {
 public:
  Herald(Store& store, const OutputFiles& files) : store_(store), files_(files) {}

  void subscribe(Job& job, Subscription subscription);
  /// For a job that only the store has. Throws JOB_NOT_FOUND or NOT_ALLOWED.
  void subscribe_to_finished(std::uint64_t id, Subscription subscription);
  /// True if one of the subscriptions that this ends was to cancel the job.
  static bool unsubscribe(Job& job, Subscriber& subscriber);

  /// The job's status has just been committed.
  void publish(Job& job);
  /// Answers the job's subscriptions with `why`.
  static void refuse(Job& job, const Error& why);
  /// From now on, `why` answers any subscription that would have to wait.
  void close(const Error& why) { closed_ = why; }

  /// The job's output, for its attempt that is running or is the next.
  const std::shared_ptr<Output>& output_of(Job& job) const;
  /// No stream is to wait for the output of this job, which is being removed, to be read.
  void write_off(std::uint64_t id) {
    if (holds_.contains(id)) holds_.on(id)->output_was_read = true;
  }
  [[nodiscard]] const Holds& holds() const { return holds_; }

 private:
  void answer(Job& job, const StoredJob& record, Subscription& subscription);
  [[nodiscard]] std::shared_ptr<Output> output_for(Job& job, const v1::Job& status,
                                                   std::uint32_t attempt) const;

  Store& store_;
  const OutputFiles& files_;
  Holds holds_;
  std::optional<Error> closed_;
};

/// Whether a subscriber of the job, which has ended like this, is to get any of its SmallOutput.
[[nodiscard]] bool needs_small_output(const Job& job, const v1::Job& ended);

/// Whether replies about a job in this status have a result.
[[nodiscard]] bool has_result_to_show(const StoredJob& job);

}  // namespace poold
