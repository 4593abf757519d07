#pragma once

#include <atomic>
#include <functional>

#include "poold/priority_queue.h"
#include "server/jobs/job_bytes.h"

namespace poold {

/// A job as its executor sees it.
struct JobTask {
  JobPtr job;

  /// See Runner.
  void operator()(const TaskContext& context) const;
};

[[nodiscard]] inline const JobPtr& job_of(const Task& task) { return task.target<JobTask>()->job; }

/// A priority queue of JobTasks, with a bound in bytes. A job has its place by its ticket.
class JobQueue final : public TaskQueue {
 public:
  // Any thread may call these. The executor's lock covers the rest.
  void set_byte_limit(std::uint64_t limit) { byte_limit_ = limit; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_.total(); }
  /// Whether the job would fit if the queue were empty.
  [[nodiscard]] bool could_hold(const Job& job) const { return JobBytes::of(job) <= byte_limit_; }

  [[nodiscard]] bool has_room_for(const Task& task) const override;
  [[nodiscard]] bool is_over_bound() const override { return bytes() > byte_limit_; }
  Ticket push(Task&& task) override;
  Task pop() override { return uncount(tasks_.pop()); }
  Task pop_oldest() override { return uncount(tasks_.pop_oldest()); }
  Task remove(Ticket ticket) override { return uncount(tasks_.remove(ticket)); }
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override {
    tasks_.for_each(visit);
  }

 private:
  Task uncount(Task task);

  PriorityQueue tasks_;
  JobBytes bytes_;
  std::atomic<std::uint64_t> byte_limit_ = 0;
};

}  // namespace poold
