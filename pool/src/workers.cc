// A worker's life: how it is hired, finds tasks, sleeps, is woken and leaves.

#include <algorithm>
#include <utility>

#include "scheduler.h"

namespace poold::detail {

// A thread that replaces another begins with that one's last task to account for.
void Scheduler::work(Worker& worker, bool completed_one) {
  const TaskContext context(stop_.get_token(), worker.finishing);
  for (;; completed_one = true) {
    Task task = next_task(worker, completed_one);
    if (!task) return;
    if (run(task, context)) continue;
    task = {};
    if (replace_thread(worker)) return;
  }
}

// False if the task or a hook threw.
bool Scheduler::run(Task& task, const TaskContext& context) const {
  try {
    if (hooks_.before_execute) hooks_.before_execute(task);
    try {
      task(context);
    } catch (...) {
      if (hooks_.after_execute) hooks_.after_execute(task, std::current_exception());
      throw;
    }
    if (hooks_.after_execute) hooks_.after_execute(task, nullptr);
    return true;
  } catch (...) {
    report(std::current_exception());
    return false;
  }
}

// Returns an empty task once the worker has left the pool.
Task Scheduler::next_task(Worker& worker, bool completed_one) {
  const Section section(*this);
  completed_ += completed_one ? 1 : 0;
  worker.finishing.store(false, std::memory_order_relaxed);  // Relaxed: the lock orders it.
  if (queued_ > 0 && !paused_ && !worker.idle && !worker.handed && !must_leave()) [[likely]] {
    return take_queued();
  }
  if (hooks_.on_idle && completed_one && !worker.handed) {
    worker.finishing = true;  // It can be handed a task meanwhile.
    unlock();
    hooks_.on_idle();
    lock_.lock();
    worker.finishing = false;
  }
  return wait_for_task(worker);
}

Task Scheduler::wait_for_task(Worker& worker) {
  std::optional<Deadline> expendable_since;
  while (true) {
    set_busy(worker);
    if (worker.handed) return std::move(worker.handed);
    if (must_leave()) break;
    if (queued_ > 0 && !paused_) return take_queued();

    Deadline deadline = kNever;
    if (may_time_out()) {
      const Deadline now = Deadline::clock::now();
      if (!expendable_since) expendable_since = now;
      deadline = deadline_after(settings_.keep_alive, *expendable_since);
      if (now >= deadline && (waiters_.empty() || paused_)) break;
    } else {
      expendable_since.reset();
    }
    rest(worker, deadline);
  }
  retire(worker);
  return {};
}

// Releases the lock until the worker is woken or the deadline comes.
void Scheduler::rest(Worker& worker, Deadline deadline) {
  worker.idle = true;
  idle_.push_back(&worker);
  admit_waiters();
  if (spinning_ == nullptr) spinning_ = &worker;
  const bool spins = spinning_ == &worker;
  unlock();
  if (!(spins && worker.parker.spin())) worker.parker.park(deadline);
  lock_.lock_patiently();
  if (spinning_ == &worker) spinning_ = nullptr;
}

bool Scheduler::must_leave() const {
  return workers_.size() > settings_.max_size || (state_ != RunState::kRunning && queued_ == 0);
}

bool Scheduler::may_time_out() const {
  const bool needed_for_queue = workers_.size() == 1 && (queued_ > 0 || !waiters_.empty());
  return (settings_.allow_core_timeout || workers_.size() > settings_.core_size) &&
         !needed_for_queue;
}

Task Scheduler::take_queued() {
  Task task = users_queue_ ? queue_->pop() : fifo_.pop();
  --queued_;
  ++started_;
  if (!waiters_.empty()) admit_waiters();
  wake_one();
  return task;
}

// Leaves the recruit without a thread if none can be had.
void Scheduler::start_thread(Recruit& recruit, Worker* replacing) {
  std::shared_ptr<const ThreadFactory> factory;
  {
    const Hold hold(lock_);
    factory = thread_factory_;
  }
  const bool replaces = replacing != nullptr;
  recruit.worker = replaces ? replacing->shared_from_this() : std::make_shared<Worker>();
  recruit.hired = std::make_unique<std::promise<bool>>();
  auto body = [this, replaces, worker = recruit.worker,
               hired = recruit.hired->get_future().share()] {
    if (hired.get()) work(*worker, replaces);
  };
  try {
    recruit.thread = (*factory)(std::move(body));
  } catch (...) {  // NOLINT(bugprone-empty-catch): admission goes on without the thread.
  }
  if (!recruit && hooks_.on_thread_shortage) hooks_.on_thread_shortage();
}

Worker& Scheduler::hire(Recruit& recruit) {
  Worker& worker = *workers_.emplace_back(recruit.worker);
  worker.thread = std::move(recruit.thread);
  worker.idle = true;
  idle_.push_back(&worker);
  largest_size_ = std::max(largest_size_, workers_.size());
  return worker;
}

// Adds an idle worker if one is wanted both before and after its thread is created.
bool Scheduler::hire_if(bool (Scheduler::*wanted)() const) {
  if (!ask(wanted)) return false;  // Without waiting for someone else's thread factory.
  Recruit recruit;
  std::unique_lock hiring(hiring_);
  if (!ask(wanted)) return false;
  start_thread(recruit);
  const Section section(*this);
  hiring.unlock();  // Before the section ends: the waiters' callbacks may submit.
  if (!recruit || !(this->*wanted)()) return false;
  hire(recruit);
  admit_waiters();
  wake_one();
  return true;
}

bool Scheduler::ask(bool (Scheduler::*question)() const) const {
  const Hold hold(lock_);
  return (this->*question)();
}

bool Scheduler::prestart_core_worker() { return hire_if(&Scheduler::lacks_core_worker); }

bool Scheduler::lacks_core_worker() const {
  return workers_.size() < settings_.core_size && !must_leave();
}

bool Scheduler::backlog_needs_worker() const {
  if (paused_ || workers_.size() >= settings_.max_size) return false;
  return !waiters_.empty() || (queued_ > idle_.size() && grows_before_queueing());
}

// Gives the worker a fresh thread after an exception. If it has no use for one, or none can be
// had, the old thread carries on.
bool Scheduler::replace_thread(Worker& worker) {
  {
    const Hold hold(lock_);
    if (must_leave()) return false;
  }
  Recruit recruit;
  start_thread(recruit, &worker);
  if (!recruit) return false;
  const Section section(*this);
  bury(std::exchange(worker.thread, std::move(recruit.thread)));
  return true;
}

void Scheduler::retire(Worker& worker) {
  bury(std::move(worker.thread));
  workers_.erase(std::find(workers_.begin(), workers_.end(), worker.shared_from_this()));
  admit_waiters();
  wake_one();  // This worker may have been woken for a task.
  terminate_if_done();
}

void Scheduler::bury(std::thread thread) {
  std::thread previous = std::exchange(last_to_leave_, std::move(thread));
  if (previous.joinable()) defer([previous = std::move(previous)]() mutable { previous.join(); });
}

// A worker that can be handed a task without breaking max_size, or null.
Worker* Scheduler::free_worker(Help help) {
  const std::size_t busy = workers_.size() - idle_.size();
  if (paused_ || busy > settings_.max_size) return nullptr;
  if (!idle_.empty() && busy < settings_.max_size) return idle_.back();
  if (help == Help::kIdleWorkers) return nullptr;
  for (const auto& worker : workers_) {
    // Relaxed: see TaskContext::mark_finishing(). A submitter may go on to wait for its task.
    if (worker->finishing.load(std::memory_order_relaxed) && !worker->handed &&
        worker->thread.get_id() != std::this_thread::get_id()) {
      return worker.get();
    }
  }
  return nullptr;
}

void Scheduler::hand(Worker& worker, Task task) {
  worker.handed = std::move(task);
  ++started_;
  if (!worker.idle) return;
  set_busy(worker);
  unpark(worker);
  wake_one();
}

void Scheduler::set_busy(Worker& worker) {
  if (!worker.idle) return;
  worker.idle = false;
  idle_.erase(std::prev(std::find(idle_.rbegin(), idle_.rend(), &worker).base()));
  if (waking_ == &worker) waking_ = nullptr;
}

void Scheduler::unpark(Worker& worker) {
  if (to_unpark_) defer([other = std::move(to_unpark_)] { other->parker.unpark(); });
  to_unpark_ = worker.shared_from_this();
}

void Scheduler::unpark_all() {
  for (Worker* const worker : idle_) unpark(*worker);
}

}  // namespace poold::detail
