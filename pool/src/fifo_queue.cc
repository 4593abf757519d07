#include "poold/fifo_queue.h"

#include <algorithm>
#include <utility>

namespace poold {

FifoQueue::FifoQueue() { blocks_.push_back(std::make_unique<Block>()); }

Ticket FifoQueue::push(Task&& task) {
  Block& block = *blocks_.back();
  const std::uint64_t slot = tail_ % kBlockSize;
  // Allocate first: if that throws, the caller still has its task.
  if (slot == kBlockSize - 1) {
    blocks_.push_back(spare_ ? std::move(spare_) : std::make_unique<Block>());
  }
  block.tasks[slot] = std::move(task);
  ++block.count;
  return Ticket{tail_++};
}

Task FifoQueue::pop() {
  Block& block = *blocks_.front();
  while (!block.tasks[head_ % kBlockSize]) ++head_;
  Task task = std::move(block.tasks[head_++ % kBlockSize]);
  if (--block.count == 0) release(first_block_);
  return task;
}

Task FifoQueue::remove(Ticket ticket) {
  const auto number = static_cast<std::uint64_t>(ticket);
  Task* const slot = find(number);
  if (slot == nullptr) return {};
  Task task = std::move(*slot);
  const std::uint64_t block_number = number / kBlockSize;
  if (--blocks_[block_number - first_block_]->count == 0) release(block_number);
  return task;
}

void FifoQueue::for_each(const std::function<void(Ticket, const Task&)>& visit) const {
  for (std::uint64_t number = head_; number < tail_; ++number) {
    if (const Task* task = find(number)) visit(Ticket{number}, *task);
  }
}

Task* FifoQueue::find(std::uint64_t number) const {
  if (number < head_ || number >= tail_) return nullptr;
  Block* const block = blocks_[number / kBlockSize - first_block_].get();
  if (block == nullptr) return nullptr;
  Task& slot = block->tasks[number % kBlockSize];
  return slot ? &slot : nullptr;
}

void FifoQueue::release(std::uint64_t block_number) {
  if (block_number == tail_ / kBlockSize) return;
  spare_ = std::move(blocks_[block_number - first_block_]);
  while (blocks_.front() == nullptr) {
    blocks_.pop_front();
    ++first_block_;
  }
  head_ = std::max(head_, first_block_ * kBlockSize);
}

}  // namespace poold
