// The pool as a whole: its settings, its life cycle and its statistics.

#include "scheduler.h"

#include <atomic>
#include <cstdio>
#include <string>
#include <utility>

#include "waiting.h"

namespace poold::detail {
namespace {

ThreadFactory default_thread_factory() {
  static std::atomic<unsigned> pools = 0;
  return named_threads("pool" + std::to_string(++pools));
}

template <class Function>
std::shared_ptr<const Function> share(Function function) {
  if (!function) throw std::invalid_argument("the function is empty");
  return std::make_shared<const Function>(std::move(function));
}

Extensions hooks_of(Extensions& all) {
  return {.before_execute = std::move(all.before_execute),
          .after_execute = std::move(all.after_execute),
          .on_idle = std::move(all.on_idle),
          .on_thread_shortage = std::move(all.on_thread_shortage),
          .on_uncaught = std::move(all.on_uncaught),
          .terminated = std::move(all.terminated)};
}

}  // namespace

Scheduler::Scheduler(const Settings& settings, Extensions extensions)
    : hooks_(hooks_of(extensions)),
      settings_(settings),
      users_queue_(std::move(extensions.queue)),
      queue_(users_queue_ ? users_queue_.get() : &fifo_),
      thread_factory_(share(extensions.thread_factory ? std::move(extensions.thread_factory)
                                                      : default_thread_factory())),
      on_rejection_(share(std::move(extensions.on_rejection))) {
  settings.validate();
}

void Scheduler::defer(Task action) { deferred_.push_back(std::move(action)); }

void Scheduler::unlock_and_catch_up() {
  const std::shared_ptr<Worker> worker = std::move(to_unpark_);
  std::vector<Task> actions = std::move(deferred_);
  lock_.unlock();
  if (worker) worker->parker.unpark();
  for (Task& action : actions) action();
}

void Scheduler::reconfigure(const SettingsChange& change) {
  const auto alive = shared_from_this();
  {
    const Section section(*this);
    const Settings changed = change.applied_to(settings_);
    changed.validate();
    settings_ = changed;
    unpark_all();  // Each decides anew whether, and when, to leave.
    admit_waiters();
  }
  while (hire_if(&Scheduler::backlog_needs_worker)) {
  }
}

void Scheduler::set_paused(bool paused) {
  {
    const Hold hold(lock_);
    paused_ = paused && state_ == RunState::kRunning;
  }
  if (!paused) reconfigure({});
}

void Scheduler::set_thread_factory(ThreadFactory factory) {
  auto replaced = share(std::move(factory));
  const Hold hold(lock_);
  thread_factory_.swap(replaced);
}

void Scheduler::set_rejection_handler(RejectionHandler handler) {
  auto replaced = share(std::move(handler));
  const Hold hold(lock_);
  on_rejection_.swap(replaced);
}

std::shared_ptr<const RejectionHandler> Scheduler::rejection_handler() const {
  const Hold hold(lock_);
  return on_rejection_;
}

// Moves to kShutdown or kStop, unless the pool is further on, and returns what kStop drained.
std::vector<Task> Scheduler::stop_at(RunState state) {
  const auto alive = shared_from_this();
  std::vector<Task> drained;
  {
    const Section section(*this);
    state_ = std::max(state_, state);
    paused_ = false;
    if (state == RunState::kStop) {
      drained.reserve(queued_);
      for (; queued_ > 0; --queued_) drained.push_back(queue_->pop());
      defer([stop = stop_] { stop.request_stop(); });
    }
    while (!waiters_.empty()) answer_first_waiter(Ticket::kNone);
    unpark_all();
    wake_one();
    terminate_if_done();
  }
  while (hire_if(&Scheduler::backlog_needs_worker)) {  // A paused pool may have none.
  }
  return drained;
}

void Scheduler::terminate_if_done() {
  const bool stopping = state_ == RunState::kShutdown || state_ == RunState::kStop;
  if (!stopping || queued_ > 0 || !workers_.empty()) return;
  state_ = RunState::kTidying;
  defer([this] { terminate(); });
}

void Scheduler::terminate() {
  try {
    if (hooks_.terminated) hooks_.terminated();
  } catch (...) {
    report(std::current_exception());
  }
  {
    const Hold hold(lock_);
    state_ = RunState::kTerminated;
  }
  const MutexLock lock(termination_mutex_);
  terminated_ = true;
  termination_.notify_all();
}

bool Scheduler::await_termination(Deadline deadline) {
  MutexLock lock(termination_mutex_);
  return wait_on(termination_, lock, deadline,
                 [this]() POOLD_REQUIRES(termination_mutex_) { return terminated_; });
}

// Waits for a pool that has been shut down to end.
void Scheduler::join() {
  // Tasks that were queued during a pause, when no thread can be had now, have nobody to run them.
  if (statistics().pool_size == 0) stop_at(RunState::kStop);
  await_termination(kNever);
  std::thread last;
  {
    const Hold hold(lock_);
    last = std::move(last_to_leave_);
  }
  if (last.joinable()) last.join();
}

void Scheduler::report(const std::exception_ptr& failure) const noexcept {
  if (hooks_.on_uncaught) {
    hooks_.on_uncaught(failure);
    return;
  }
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "uncaught exception in a thread pool: %s\n", error.what());
  } catch (...) {
    std::fputs("uncaught exception of unknown type in a thread pool\n", stderr);
  }
}

Settings Scheduler::settings() const {
  const Hold hold(lock_);
  return settings_;
}

Statistics Scheduler::statistics() const {
  const Hold hold(lock_);
  return {.run_state = state_,
          .paused = paused_,
          .pool_size = workers_.size(),
          .largest_pool_size = largest_size_,
          .active_count = workers_.size() - idle_.size(),
          .queue_size = queued_,
          .waiting_count = waiters_.size(),
          .task_count = started_ + queued_,
          .completed_count = completed_,
          .rejected_count = rejected_};
}

}  // namespace poold::detail
