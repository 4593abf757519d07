#include "poold/priority_queue.h"

namespace poold {

PriorityQueue::Rank PriorityQueue::rank(Ticket ticket, const Task& task) {
  return {-std::int64_t{task.priority()}, ticket};
}

Ticket PriorityQueue::push(Task&& task) {
  const Ticket ticket{++last_ticket_};
  restore(ticket, std::move(task));
  return ticket;
}

void PriorityQueue::restore(Ticket ticket, Task&& task) {
  // Both nodes exist before either container changes, so a failed allocation changes nothing.
  std::set<Rank> ranked{rank(ticket, task)};
  by_age_.emplace_hint(by_age_.end(), ticket, std::move(task));
  by_rank_.insert(by_rank_.end(), ranked.extract(ranked.begin()));
}

Task PriorityQueue::pop() { return remove(by_rank_.begin()->second); }

Task PriorityQueue::pop_oldest() { return remove(by_age_.begin()->first); }

Task PriorityQueue::remove(Ticket ticket) {
  auto node = by_age_.extract(ticket);
  if (!node) return {};
  by_rank_.erase(rank(ticket, node.mapped()));
  return std::move(node.mapped());
}

void PriorityQueue::for_each(const std::function<void(Ticket, const Task&)>& visit) const {
  for (const auto& [ticket, task] : by_age_) visit(ticket, task);
}

}  // namespace poold
