#pragma once

#include <atomic>
#include <functional>
#include <unordered_map>

#include "poold/priority_queue.h"
#include "server/jobs/job.h"

namespace poold {

/// Runs a job on the worker that calls it.
using RunJob = std::function<void(const JobPtr&, const TaskContext&)>;

/// A job as its executor sees it.
struct JobTask {
  JobPtr job;
  const RunJob* run;

  void operator()(const TaskContext& context) const { (*run)(job, context); }
};

[[nodiscard]] inline const JobPtr& job_of(const Task& task) { return task.target<JobTask>()->job; }

/// A priority queue of JobTasks, with a bound in bytes. A job that comes back gets its old place.
class JobQueue final : public TaskQueue {
 public:
  // Any thread may call these. The executor's lock covers the rest.
  void set_byte_limit(std::uint64_t limit) { byte_limit_ = limit; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// Whether the job would fit if the queue were empty.
  [[nodiscard]] bool could_hold(const Job& job) const;

  [[nodiscard]] bool has_room_for(const Task& task) const override;
  Ticket push(Task&& task) override;
  Task pop() override { return uncount(tasks_.pop()); }
  Task pop_oldest() override { return uncount(tasks_.pop_oldest()); }
  Task remove(Ticket ticket) override { return uncount(tasks_.remove(ticket)); }
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override {
    tasks_.for_each(visit);
  }

 private:
  [[nodiscard]] std::uint64_t extra_bytes(const Job& job) const;
  Task uncount(Task task);

  PriorityQueue tasks_;
  std::unordered_map<const Environment*, std::size_t> sharers_;  // How many jobs have each.
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> byte_limit_ = 0;
};

}  // namespace poold
