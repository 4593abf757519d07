#include "server/jobs/writer.h"

#include <utility>

#include "poold/thread_factory.h"

namespace poold {

Writer::Writer(std::function<void()> commit)
    : commit_(std::move(commit)), thread_(named_threads("writer")([this] { run(); })) {}

void Writer::close() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Writer::post(Task step) {
  post_quietly(std::move(step));
  wake();
}

void Writer::post_quietly(Task step) {
  const MutexLock lock(mutex_);
  steps_.push_back(std::move(step));
}

void Writer::post_at(Deadline time, Task step) {
  {
    const MutexLock lock(mutex_);
    timers_.emplace(time, std::move(step));
  }
  posted_.notify_one();
}

void Writer::wake() {
  {
    const MutexLock lock(mutex_);
    if (busy_ || (steps_.empty() && !closing_)) return;
  }
  posted_.notify_one();
}

void Writer::post_and_help(Task step) {
  std::vector<Task> steps;
  {
    const MutexLock lock(mutex_);
    steps_.push_back(std::move(step));
    if (std::exchange(busy_, true)) return;
    steps.swap(steps_);
  }
  take_turn(steps);
  wake();
}

void Writer::run() {
  for (std::vector<Task> steps; await_turn(steps);) take_turn(steps);
}

void Writer::take_turn(std::vector<Task>& steps) {
  for (Task& step : steps) step();
  steps.clear();
  commit_();
  const MutexLock lock(mutex_);
  busy_ = false;
}

// False when it is time to end.
bool Writer::await_turn(std::vector<Task>& steps) {
  MutexLock lock(mutex_);
  while (true) {
    while (!timers_.empty() && timers_.begin()->first <= Deadline::clock::now() && !closing_) {
      steps_.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    if (!busy_ && (!steps_.empty() || closing_)) break;
    if (timers_.empty() || closing_) {
      posted_.wait(lock);
    } else {
      posted_.wait_until(lock, Deadline(timers_.begin()->first));
    }
  }
  busy_ = true;
  steps.swap(steps_);
  return !steps.empty();
}

}  // namespace poold
