#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>

#include "poold/task_queue.h"

namespace poold {

/// First in, first out, with removal in constant time. The default queue.
///
/// Tasks are numbered as they arrive, and stored in blocks of consecutive numbers. Invariants:
///  - Every task present has a number in [head_, tail_). An empty slot there was removed.
///  - blocks_ runs from head_'s block, front_, to tail_'s, back_.
///  - A block between those two is freed, leaving null, once all its tasks have been removed. So
///    memory follows the number of tasks, even when many are removed behind one that stays.
class FifoQueue final : public TaskQueue {
 public:
  FifoQueue();

  Ticket push(Task&& task) override {
    Task& slot = back_->tasks[tail_ % kBlockSize];
    // Allocate first: if that throws, the caller still has its task.
    if ((tail_ + 1) % kBlockSize == 0) [[unlikely]]
      add_block();
    std::construct_at(&slot, std::move(task));  // Unlike an assignment, this does not read it.
    return Ticket{tail_++};
  }

  Task pop() override {
    while (!front_->tasks[head_ % kBlockSize]) [[unlikely]]
      advance();
    Task task = std::move(front_->tasks[head_ % kBlockSize]);
    advance();
    return task;
  }

  Task remove(Ticket ticket) override;
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override;

 private:
  static constexpr std::uint64_t kBlockSize = 256;
  /// Allocating, and touching fresh pages, would double the cost of a task in a burst.
  static constexpr std::size_t kMostSpares = 32;

  struct Block {
    std::array<Task, kBlockSize> tasks;
    std::size_t removed = 0;
  };

  void advance() {
    if (++head_ % kBlockSize == 0) [[unlikely]]
      drop_front();
  }
  void add_block();
  void drop_front();
  void recycle(std::unique_ptr<Block> block);
  [[nodiscard]] std::size_t index_of(std::uint64_t number) const;
  [[nodiscard]] Task* find(std::uint64_t number) const;

  std::uint64_t head_ = 1;  // 0 is Ticket::kNone.
  std::uint64_t tail_ = 1;
  Block* front_ = nullptr;
  Block* back_ = nullptr;
  std::deque<std::unique_ptr<Block>> blocks_;
  std::array<std::unique_ptr<Block>, kMostSpares> spares_;
  std::size_t spare_count_ = 0;
};

}  // namespace poold
