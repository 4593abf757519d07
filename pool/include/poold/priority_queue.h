#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "poold/task_queue.h"

namespace poold {

/// Highest Task::priority() first, and first in, first out within one priority.
class PriorityQueue final : public TaskQueue {
 public:
  Ticket push(Task&& task) override;
  Task pop() override;
  Task pop_oldest() override;
  Task remove(Ticket ticket) override;
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override;

  /// Returns a task to the place in line that it had under `ticket`.
  void restore(Ticket ticket, Task&& task);

 private:
  using Rank = std::pair<std::int64_t, Ticket>;  // The lowest runs first.

  static Rank rank(Ticket ticket, const Task& task);

  std::uint64_t last_ticket_ = 0;
  std::map<Ticket, Task> by_age_;
  std::set<Rank> by_rank_;  // One entry for each of by_age_.
};

}  // namespace poold
