#pragma once

#include <cstdint>
#include <functional>

#include "poold/task.h"

namespace poold {

/// Names a task for as long as it is in a queue. No other task of that queue ever has it.
enum class Ticket : std::uint64_t { kNone = 0 };

/// The order in which waiting tasks run.
///
/// The executor counts the tasks, enforces `queue_capacity` and holds its lock around every call.
/// So a queue needs no lock of its own, must be quick, and must not call the executor.
class TaskQueue {
 public:
  virtual ~TaskQueue() = default;

  /// A bound besides the count, such as one in bytes.
  [[nodiscard]] virtual bool has_room_for(const Task& /*task*/) const { return true; }

  /// Whether it is past that bound, as after the bound was lowered. Then nothing is evicted from
  /// it.
  [[nodiscard]] virtual bool is_over_bound() const { return false; }

  /// Adds the task, whether or not there is room.
  virtual Ticket push(Task&& task) = 0;

  /// Takes the task that runs next. The queue is not empty.
  virtual Task pop() = 0;

  /// Takes the task that has waited longest. The queue is not empty.
  virtual Task pop_oldest() { return pop(); }

  /// Takes the task with this ticket. Returns an empty one if it has left.
  virtual Task remove(Ticket ticket) = 0;

  /// Shows every task to `visit`, in any order.
  virtual void for_each(const std::function<void(Ticket, const Task&)>& visit) const = 0;
};

}  // namespace poold
