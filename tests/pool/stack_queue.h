#pragma once

#include <map>

#include "poold/task_queue.h"

namespace poold {

/// A user's own queue: last in, first out.
class StackQueue final : public TaskQueue {
 public:
  Ticket push(Task&& task) override {
    return tasks_.emplace(Ticket{++pushed_}, std::move(task)).first->first;
  }
  Task pop() override { return remove(tasks_.rbegin()->first); }
  Task remove(Ticket ticket) override {
    auto node = tasks_.extract(ticket);
    return node ? std::move(node.mapped()) : Task();
  }
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override {
    for (const auto& [ticket, task] : tasks_) visit(ticket, task);
  }

 private:
  std::uint64_t pushed_ = 0;
  std::map<Ticket, Task> tasks_;
};

}  // namespace poold
