#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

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
  Ledger(Store& store, std::filesystem::path output_dir);

  // Finding jobs.

  /// Null unless it is unfinished, or its end has yet to be committed.
  [[nodiscard]] JobPtr find(std::uint64_t id) const;
  /// The job with the same caller and key, among those that the store does not have yet.
  [[nodiscard]] JobPtr find_key(const Job& like) const;
  [[nodiscard]] const std::map<std::uint64_t, JobPtr>& jobs() const { return jobs_; }

  // Changing them.

  /// Holds a new job's key, until the job is stored or withdrawn.
  void reserve_key(const JobPtr& job);
  /// Gives a new job its id and its first state.
  void accept(const JobPtr& job);
  /// Takes on a job that was in the store.
  void adopt(const JobPtr& job);
  /// Refuses a job that was never stored, as if it had never come.
  void withdraw(const JobPtr& job, const Error& why);
  void move(const JobPtr& job, v1::JobState to);
  /// Notes any other change to the job's status.
  void touch(const JobPtr& job);
  /// For noting changes that are not to a job.
  Changes& other_changes() { return other_changes_; }

  // Telling of them.

  void subscribe(const JobPtr& job, Subscription subscription);
  /// Finds finished jobs too. Throws JOB_NOT_FOUND.
  void subscribe(std::uint64_t id, Subscription subscription);
  /// True if one of the subscriptions that this ends was to cancel the job.
  static bool unsubscribe(Job& job, Subscriber& subscriber);
  /// Answers every subscription with `why`, and any later one that would have to wait.
  void close(const Error& why);

  /// The job's output, for its attempt that is running or is the next.
  const std::shared_ptr<Output>& output_of(Job& job) const;
  [[nodiscard]] std::filesystem::path output_stem(const v1::Job& job) const;

  [[nodiscard]] bool is_held(std::uint64_t id) const { return holds_.contains(id); }
  /// See History::uptime.
  [[nodiscard]] Duration uptime() const { return Deadline::clock::now() - uptime_zero_; }

  // Committing.

  /// Runs `action` after the first commit that succeeds.
  void on_commit(Task action);
  /// Runs one or the other after the next commit. The latest `otherwise` runs first.
  void on_commit(Task action, std::function<void(const Error&)> otherwise);
  Result<> commit();

 private:
  struct Continuation {
    Task action;
    std::function<void(const Error&)> otherwise;
  };

  static std::string key_of(const Job& job);
  void release_key(const Job& job);
  [[nodiscard]] Changes collect_changes() const;
  void confirm();
  void roll_back(const Error& error);
  void publish(Job& job);
  void answer(Job& job, const v1::Job& record, Subscription& subscription);

  Store& store_;
  const std::filesystem::path output_dir_;
  std::uint64_t last_id_;
  std::uint64_t last_stored_id_;
  const Deadline uptime_zero_;
  Holds holds_;
  std::map<std::uint64_t, JobPtr> jobs_;
  std::unordered_map<std::string, JobPtr> keys_;
  std::optional<Error> closed_;

  std::vector<JobPtr> changed_;
  Changes other_changes_;
  std::vector<Continuation> continuations_;
};

}  // namespace poold
