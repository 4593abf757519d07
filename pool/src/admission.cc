// How a task gets into the pool, and out again without having run.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "scheduler.h"

namespace poold::detail {

[[gnu::flatten]] Ticket Scheduler::admit(Task& task, const WhenFull& when_full) {
  if (!task) throw std::invalid_argument("the task is empty");
  {
    const Section section(*this);
    Ticket ticket{};
    if (place(task, ticket, when_full, nullptr) == Placement::kDecided) return ticket;
  }
  return admit_slowly(task, when_full);
}

[[gnu::noinline]] Ticket Scheduler::admit_slowly(Task& task, const WhenFull& when_full) {
  const auto alive = shared_from_this();
  Ticket ticket{};
  Recruit recruit;
  const std::lock_guard hiring(hiring_);
  {
    const Section section(*this);  // Whoever was hiring before may have made room.
    if (place(task, ticket, when_full, nullptr) == Placement::kDecided) return ticket;
  }
  start_thread(recruit);
  const Section section(*this);
  place(task, ticket, when_full, &recruit);
  return ticket;
}

// The order of admission. Without a recruit, it stops where it would start a worker. With one
// whose thread could not be created, it passes over those steps.
Scheduler::Placement Scheduler::place(Task& task, Ticket& ticket, const WhenFull& when_full,
                                      Recruit* recruit) {
  const RunState last_open = when_full.ignore_bound ? RunState::kShutdown : RunState::kRunning;
  if (state_ > last_open) {
    rejected_ += when_full.counts_as_rejection ? 1 : 0;
    return Placement::kDecided;
  }

  const bool its_turn = waiters_.empty() || when_full.ignore_bound;
  const bool can_grow = its_turn && !paused_ && workers_.size() < settings_.max_size &&
                        (recruit == nullptr || *recruit);
  if (!(can_grow && grows_before_queueing())) {
    const bool would_run = expects_a_worker();
    if (would_run && when_full.ignore_bound) {
      ticket = push(task);
      return Placement::kDecided;
    }
    const Help help = can_grow ? Help::kIdleWorkers : Help::kFinishingOnesToo;
    if (would_run && its_turn && offer(task, ticket, help)) return Placement::kDecided;
  }
  if (!can_grow) {
    overflow(task, ticket, when_full);
    return Placement::kDecided;
  }
  if (recruit == nullptr) return Placement::kWantsWorker;
  hand(hire(*recruit), std::move(task));
  return Placement::kDecided;
}

bool Scheduler::expects_a_worker() const {
  return !workers_.empty() || paused_ || hooks_.on_thread_shortage;
}

bool Scheduler::grows_before_queueing() const {
  return workers_.size() < settings_.core_size || workers_.empty() ||
         (settings_.growth == Growth::kEager && queued_ >= idle_.size());
}

// Queues the task. A full queue holds nothing back from a worker that is free but has yet to wake:
// that worker is handed the next task here, which is also all there is to direct hand-off.
bool Scheduler::offer(Task& task, Ticket& ticket, Help help) {
  while (!has_room_for(task)) {
    Worker* const worker = free_worker(help);
    if (worker == nullptr) return false;
    if (queued_ == 0) {
      hand(*worker, std::move(task));
      return true;
    }
    --queued_;
    hand(*worker, queue_->pop());
  }
  ticket = push(task);
  return true;
}

[[gnu::noinline]] void Scheduler::overflow(Task& task, Ticket& ticket, const WhenFull& when_full) {
  // With no worker and no way to start one, room would never come.
  if (when_full.wait_then != nullptr && expects_a_worker()) {
    *when_full.wait_id = WaitId{++last_wait_id_};
    waiters_.emplace(*when_full.wait_id, Waiter{std::move(task), std::move(*when_full.wait_then)});
    return;
  }
  // A queue that is over its bound drops nothing and admits nothing. One that has room is being
  // kept for a waiter.
  if (when_full.evict_into != nullptr && queued_ <= settings_.queue_capacity &&
      !queue_->is_over_bound() && !has_room_for(task)) {
    while (queued_ > 0) {
      when_full.evict_into->push_back(queue_->pop_oldest());
      --queued_;
      if (has_room_for(task)) {
        ticket = push(task);
        break;
      }
    }
    admit_waiters();
  }
  if (task && when_full.counts_as_rejection) ++rejected_;
}

bool Scheduler::has_room_for(const Task& task) const {
  return queued_ < settings_.queue_capacity && (!users_queue_ || queue_->has_room_for(task));
}

Ticket Scheduler::push(Task& task) {
  const Ticket ticket = users_queue_ ? queue_->push(std::move(task)) : fifo_.push(std::move(task));
  ++queued_;
  wake_one();
  return ticket;
}

// Restores invariant 4.
void Scheduler::admit_waiters() {
  while (!waiters_.empty()) {
    Ticket ticket{};
    if (!offer(waiters_.begin()->second.task, ticket, Help::kIdleWorkers)) return;
    answer_first_waiter(ticket);
  }
}

// Its task is still there if it is being refused.
void Scheduler::answer_first_waiter(Ticket ticket) {
  defer([node = waiters_.extract(waiters_.begin()), ticket] {
    node.mapped().done({.refused = std::move(node.mapped().task), .ticket = ticket});
  });
}

Task Scheduler::cancel_wait(WaitId wait) {
  decltype(waiters_)::node_type node;
  const Section section(*this);
  node = waiters_.extract(wait);
  if (!node) return {};
  admit_waiters();  // The next in line may be smaller.
  return std::move(node.mapped().task);
}

Task Scheduler::remove(std::optional<Ticket> ticket) {
  const Section section(*this);
  if (queued_ == 0) return {};
  Task task = ticket ? queue_->remove(*ticket) : queue_->pop();
  if (!task) return task;
  --queued_;
  admit_waiters();
  if (queued_ == 0 && paused_) unpark_all();  // The last worker may time out again.
  terminate_if_done();
  return task;
}

std::vector<Ticket> Scheduler::cancelled_tickets() const {
  std::vector<Ticket> tickets;
  const Hold hold(lock_);
  queue_->for_each([&tickets](Ticket ticket, const Task& task) {
    if (task.cancelled()) tickets.push_back(ticket);
  });
  return tickets;
}

}  // namespace poold::detail
