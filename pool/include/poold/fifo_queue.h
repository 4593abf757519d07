#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>

#include "poold/task_queue.h"

namespace poold {

/// First in, first out, with removal in constant time. The default queue.
///
/// Tasks are numbered as they arrive, and stored in blocks of consecutive numbers. Invariants:
///  - Every task present has a number in [head_, tail_). An empty slot there was removed.
///  - blocks_[i] holds the numbers of block `first_block_ + i`, and blocks_.back() is tail_'s.
///  - A block is freed, leaving null, once it is empty and tail_ has passed it. So memory follows
///    the number of tasks, even when many are removed behind one that stays.
class FifoQueue final : public TaskQueue {
 public:
  FifoQueue();

  Ticket push(Task&& task) override;
  Task pop() override;
  Task remove(Ticket ticket) override;
  void for_each(const std::function<void(Ticket, const Task&)>& visit) const override;

 private:
  static constexpr std::uint64_t kBlockSize = 128;

  struct Block {
    std::size_t count = 0;
    std::array<Task, kBlockSize> tasks;
  };

  [[nodiscard]] Task* find(std::uint64_t number) const;
  void release(std::uint64_t block_number);

  std::uint64_t head_ = 1;  // 0 is Ticket::kNone.
  std::uint64_t tail_ = 1;
  std::uint64_t first_block_ = 0;
  std::deque<std::unique_ptr<Block>> blocks_;
  std::unique_ptr<Block> spare_;  // Saves an allocation for each block while the queue is short.
};

}  // namespace poold
