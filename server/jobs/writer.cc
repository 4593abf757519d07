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
  {
    const MutexLock lock(mutex_);
    steps_.push_back(std::move(step));
  }
  posted_.notify_one();
}

void Writer::post_at(Deadline time, Task step) {
  {
    const MutexLock lock(mutex_);
    timers_.emplace(time, std::move(step));
  }
  posted_.notify_one();
}

void Writer::run() {
  for (std::vector<Task> steps; take(steps);) {
    for (Task& step : steps) step();
    steps.clear();
    commit_();
  }
}

// False when it is time to end.
bool Writer::take(std::vector<Task>& steps) {
  MutexLock lock(mutex_);
  while (true) {
    while (!closing_ && !timers_.empty() && timers_.begin()->first <= Deadline::clock::now()) {
      steps_.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    if (!steps_.empty() || closing_) break;
    if (timers_.empty()) {
      posted_.wait(lock);
    } else {
      posted_.wait_until(lock, Deadline(timers_.begin()->first));
    }
  }
  steps.swap(steps_);
  return !steps.empty();
}

}  // namespace poold
