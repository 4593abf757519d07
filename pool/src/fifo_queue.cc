#include "poold/fifo_queue.h"

namespace poold {

FifoQueue::FifoQueue() {
  add_block();
  front_ = back_;
}

void FifoQueue::add_block() {
  back_ = blocks_
              .emplace_back(spare_count_ > 0 ? std::move(spares_[--spare_count_])
                                             : std::make_unique<Block>())
              .get();
}

// head_ has just left the first block.
void FifoQueue::drop_front() {
  recycle(std::move(blocks_.front()));
  for (blocks_.pop_front(); blocks_.front() == nullptr; blocks_.pop_front()) head_ += kBlockSize;
  front_ = blocks_.front().get();
}

void FifoQueue::recycle(std::unique_ptr<Block> block) {
  block->removed = 0;
  if (spare_count_ < kMostSpares) spares_[spare_count_++] = std::move(block);
}

Task FifoQueue::remove(Ticket ticket) {
  const auto number = static_cast<std::uint64_t>(ticket);
  Task* const slot = find(number);
  if (slot == nullptr) return {};
  Task task = std::move(*slot);
  std::unique_ptr<Block>& block = blocks_[index_of(number)];
  if (++block->removed == kBlockSize && block.get() != front_) recycle(std::move(block));
  while (head_ < tail_ && !front_->tasks[head_ % kBlockSize]) advance();
  return task;
}

void FifoQueue::for_each(const std::function<void(Ticket, const Task&)>& visit) const {
  for (std::uint64_t number = head_; number < tail_; ++number) {
    if (const Task* task = find(number)) visit(Ticket{number}, *task);
  }
}

std::size_t FifoQueue::index_of(std::uint64_t number) const {
  return number / kBlockSize - head_ / kBlockSize;
}

Task* FifoQueue::find(std::uint64_t number) const {
  if (number < head_ || number >= tail_) return nullptr;
  Block* const block = blocks_[index_of(number)].get();
  if (block == nullptr) return nullptr;
  Task& slot = block->tasks[number % kBlockSize];
  return slot ? &slot : nullptr;
}

}  // namespace poold
