#include "server/jobs/writer.h"

#include <algorithm>
#include <utility>

#include "poold/thread_factory.h"

namespace poold {
namespace {

constexpr Deadline kAtOnce{};
constexpr std::chrono::milliseconds kMoment{2};

}  // namespace

Writer::Writer(std::function<void()> begin, std::function<void()> commit)
    : begin_(std::move(begin)),
      commit_(std::move(commit)),
      thread_(named_threads("writer")([this] { run(); })) {}

void Writer::close() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Writer::post(Task step) { post_by(kAtOnce, std::move(step)); }

void Writer::post_quietly(Task step) { post_by(kNever, std::move(step)); }

void Writer::post_soon(Task step) { post_by(Deadline::clock::now() + kMoment, std::move(step)); }

void Writer::wake() { post_by(kAtOnce, {}); }

void Writer::post_by(Deadline time, Task step) {
  {
    const MutexLock lock(mutex_);
    if (step) steps_.push_back(std::move(step));
    if (steps_.empty() || time >= due_) return;
    due_ = time;
    if (busy_) return;
  }
  posted_.notify_one();
}

Writer::Timer Writer::post_at(Deadline time, Task step) {
  const MutexLock lock(mutex_);
  const auto timer = timers_.emplace(Timer(time, ++last_timer_), std::move(step)).first;
  if (timer == timers_.begin()) posted_.notify_one();
  return timer->first;
}

void Writer::cancel(const Timer& timer) {
  decltype(timers_)::node_type destroyed_without_the_lock;
  const MutexLock lock(mutex_);
  destroyed_without_the_lock = timers_.extract(timer);
}

void Writer::post_and_help(Task step) {
  {
    const MutexLock lock(mutex_);
    steps_.push_back(std::move(step));
    due_ = kAtOnce;
    if (std::exchange(busy_, true)) return;
  }
  if (take_turn()) posted_.notify_one();
}

void Writer::prolong_turn() {
  if (!end_of_turn_) end_of_turn_ = post_at(deadline_after(kMoment), [] {});
  is_prolonged_ = Deadline::clock::now() < end_of_turn_->first;
}

void Writer::run() {
  while (await_turn()) take_turn();
}

// True if something has come up meanwhile that the writer's thread must know of.
bool Writer::take_turn() {
  if (!end_of_turn_) begin_();
  {
    const MutexLock lock(mutex_);
    due_ = kNever;
    this_turn_.swap(steps_);
  }
  for (Task& step : this_turn_) step();
  this_turn_.clear();
  if (!std::exchange(is_prolonged_, false)) {
    if (end_of_turn_) cancel(*std::exchange(end_of_turn_, {}));
    commit_();
  }
  const MutexLock lock(mutex_);
  busy_ = false;
  return due_ != kNever || closing_;
}

// False when it is time to end.
bool Writer::await_turn() {
  MutexLock lock(mutex_);
  while (true) {
    const Deadline now = Deadline::clock::now();
    while (!timers_.empty() && timers_.begin()->first.first <= now && !closing_) {
      steps_.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
      due_ = kAtOnce;
    }
    if (!busy_ && (due_ <= now || closing_)) break;
    Deadline next = busy_ ? kNever : due_;
    if (!timers_.empty() && !closing_) next = std::min(next, timers_.begin()->first.first);
    if (next == kNever) {
      posted_.wait(lock);
    } else {
      posted_.wait_until(lock, next);
    }
  }
  busy_ = true;
  return !steps_.empty();
}

}  // namespace poold
