#include "poold/thread_pool_executor.h"

#include <future>
#include <utility>

#include "scheduler.h"

namespace poold {
namespace {

Admission admit(detail::Scheduler& scheduler, Task& task,
                const detail::Scheduler::WhenFull& when_full) {
  const Ticket ticket = scheduler.admit(task, when_full);
  return {.refused = std::move(task), .ticket = ticket};
}

}  // namespace

ThreadPoolExecutor::ThreadPoolExecutor(const Settings& settings, Extensions extensions)
    : scheduler_(std::make_shared<detail::Scheduler>(settings, std::move(extensions))) {}

ThreadPoolExecutor::~ThreadPoolExecutor() {
  shutdown();
  scheduler_->join();
}

Ticket ThreadPoolExecutor::execute(Task task) {
  const Ticket ticket = scheduler_->admit(task, {.counts_as_rejection = true});
  if (!task) return ticket;
  return (*scheduler_->rejection_handler())(std::move(task), *this);
}

Admission ThreadPoolExecutor::try_execute(Task task) {
  return admit(*scheduler_, task, {.counts_as_rejection = true});
}

Admission ThreadPoolExecutor::execute_when_room(Task task, Deadline deadline) {
  const auto promise = std::make_shared<std::promise<Admission>>();
  std::future<Admission> answer = promise->get_future();
  Waiting waiting = execute_or_wait(std::move(task), [promise](Admission admission) {
    promise->set_value(std::move(admission));
  });
  if (waiting.id == WaitId::kNone) return std::move(waiting.admission);
  if (answer.wait_until(deadline) == std::future_status::timeout) {
    if (Task refused = cancel_wait(waiting.id)) return {.refused = std::move(refused)};
  }
  return answer.get();
}

Waiting ThreadPoolExecutor::execute_or_wait(Task task, std::function<void(Admission)> done) {
  Waiting waiting;
  waiting.admission = admit(*scheduler_, task, {.wait_then = &done, .wait_id = &waiting.id});
  return waiting;
}

Task ThreadPoolExecutor::cancel_wait(WaitId wait) { return scheduler_->cancel_wait(wait); }

Admission ThreadPoolExecutor::requeue(Task task) {
  return admit(*scheduler_, task, {.ignore_bound = true});
}

Admission ThreadPoolExecutor::displace_oldest(Task task, std::vector<Task>& evicted) {
  return admit(*scheduler_, task, {.evict_into = &evicted});
}

Task ThreadPoolExecutor::remove(Ticket ticket) { return scheduler_->remove(ticket); }

Task ThreadPoolExecutor::poll() { return scheduler_->remove(std::nullopt); }

std::size_t ThreadPoolExecutor::purge() {
  std::size_t purged = 0;
  const auto scheduler = scheduler_;  // The last removal may let the pool end, and be destroyed.
  for (const Ticket ticket : scheduler->cancelled_tickets())
    purged += scheduler->remove(ticket) ? 1 : 0;
  return purged;
}

void ThreadPoolExecutor::reconfigure(const SettingsChange& change) {
  scheduler_->reconfigure(change);
}

void ThreadPoolExecutor::set_thread_factory(ThreadFactory factory) {
  scheduler_->set_thread_factory(std::move(factory));
}

void ThreadPoolExecutor::set_rejection_handler(RejectionHandler handler) {
  scheduler_->set_rejection_handler(std::move(handler));
}

bool ThreadPoolExecutor::prestart_core_worker() { return scheduler_->prestart_core_worker(); }

std::size_t ThreadPoolExecutor::prestart_all_core_workers() {
  std::size_t started = 0;
  while (prestart_core_worker()) ++started;
  return started;
}

void ThreadPoolExecutor::pause() { scheduler_->set_paused(true); }

void ThreadPoolExecutor::resume() { scheduler_->set_paused(false); }

void ThreadPoolExecutor::shutdown() { scheduler_->stop_at(RunState::kShutdown); }

std::vector<Task> ThreadPoolExecutor::shutdown_now() {
  return scheduler_->stop_at(RunState::kStop);
}

bool ThreadPoolExecutor::await_termination(Deadline deadline) {
  return scheduler_->await_termination(deadline);
}

Settings ThreadPoolExecutor::settings() const { return scheduler_->settings(); }

Statistics ThreadPoolExecutor::statistics() const { return scheduler_->statistics(); }

}  // namespace poold
