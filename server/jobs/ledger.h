#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/jobs/herald.h"
#include "server/jobs/histogram.h"
#include "server/jobs/job.h"
#include "server/store/store.h"

namespace poold {

template <class T>
using Reply = std::function<void(Result<T>)>;

/// The unfinished jobs, and the way from a change in memory to the disk and to those who wait for
/// it. For the writer's thread.
///
/// Changes are made in memory, and noted. commit() writes all that were noted in one transaction,
/// and only then tells the subscribers. If it fails, the jobs that were never stored are refused
/// and forgotten, and the changes to the others stay noted for the next try.
class Ledger {
 public:
  /// `on_settled` is told of each job that a commit leaves SCHEDULED or in a final state.
  Ledger(Store& store, Writer& writer, std::filesystem::path output_dir,
         std::function<void(const JobPtr&)> on_settled);

  // Finding jobs.

  /// Null unless it is unfinished, or its end has yet to be committed.
  [[nodiscard]] JobPtr find(std::uint64_t id) const;
  /// The job with the same caller and key, among those that the store does not have yet.
  [[nodiscard]] JobPtr find_key(const JobPtr& like) const;
  [[nodiscard]] const std::map<std::uint64_t, JobPtr>& jobs() const { return jobs_; }
  /// On any node, in no order.
  [[nodiscard]] std::vector<JobPtr> running() const;

  // Changing them.

  /// Holds a new job's key, until the job is stored or withdrawn.
  void reserve_key(const JobPtr& job);
  /// Gives a new job its id and its first state.
  void accept(const JobPtr& job, v1::JobState state = v1::JOB_STATE_QUEUED);
  /// Refuses a job that was never stored, as if it had never come.
  void withdraw(const JobPtr& job, const Error& why);
  void move(const JobPtr& job, v1::JobState to, Time when = Time::clock::now());
  /// Ends a job that is QUEUED or SCHEDULED, and that no worker has claimed.
  void end_waiting(const JobPtr& job, v1::JobState state, std::string why);
  /// Notes any other change to the job's status.
  void touch(const JobPtr& job);
  /// For noting changes that are not to a job.
  Changes& other_changes() { return other_changes_; }

  // Taking up what is in the store already.

  /// Must come first, whenever another node may have written.
  void catch_up();
  void adopt(const JobPtr& job);
  /// Drops any change of this node's that has yet to be committed, and tells the subscribers.
  void overwrite(const JobPtr& job, v1::Job status);

  // Telling of them.

  [[nodiscard]] Herald& herald() { return herald_; }
  /// Finds finished jobs too. Throws JOB_NOT_FOUND or NOT_ALLOWED.
  void subscribe(std::uint64_t id, Subscription subscription);
  /// Answers every subscription with `why`.
  void refuse_all(const Error& why);

  /// This daemon's name in a shared store, or else empty.
  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] bool is_shared() const { return !node_.empty(); }
  [[nodiscard]] const OutputFiles& files() const { return files_; }
  /// See History::uptime.
  [[nodiscard]] Duration uptime() const { return Deadline::clock::now() - uptime_zero_; }

  // Committing.

  /// STORE_UNAVAILABLE while what the ledger holds may be out of date. Any thread may ask.
  Result<> check_store() const;
  void set_outage(std::optional<Error> outage);

  /// Runs `action` after the first commit that succeeds.
  void on_commit(Task action);
  /// Runs one or the other after the next commit. The latest `otherwise` runs first.
  void on_commit(Task action, std::function<void(const Error&)> otherwise);
  Result<> commit();
  [[nodiscard]] const Histogram& commit_times() const { return commit_times_; }

 private:
  struct Continuation {
    Task action;
    std::function<void(const Error&)> otherwise;
  };

  // Both the hash and the equality of jobs by their keys.
  struct ByKey {
    std::size_t operator()(const Job* job) const {
      return std::hash<std::string_view>()(job->key());
    }
    bool operator()(const Job* one, const Job* other) const {
      return one == other || (one->key() == other->key() && one->caller == other->caller);
    }
  };

  void leave_state(Job& job);
  void enter_state(const JobPtr& job, bool is_recovered);
  void confirm();
  void tell_of(const JobPtr& job);
  void roll_back(const Error& error);

  Store& store_;
  Writer& writer_;
  const std::function<void(const JobPtr&)> on_settled_;
  const std::string node_;
  const OutputFiles files_;
  Herald herald_{store_, files_};
  std::uint64_t last_id_ = 0;
  std::uint64_t last_stored_id_ = 0;
  Deadline uptime_zero_ = Deadline::clock::now();
  std::map<std::uint64_t, JobPtr> jobs_;
  boost::unordered_flat_set<Job*, ByKey, ByKey> keys_;
  boost::unordered_flat_set<Job*> running_;

  std::vector<JobPtr> changed_;
  Changes other_changes_;
  std::vector<Continuation> continuations_;
  Histogram commit_times_;

  std::atomic<bool> has_outage_ = false;
  mutable Mutex outage_mutex_;
  std::optional<Error> outage_ POOLD_GUARDED_BY(outage_mutex_);
};

}  // namespace poold
