#include "parker.h"

#include "waiting.h"

namespace poold::detail {

bool Parker::spin() {
  if (!spin_until([this] { return state_ == State::kToken; })) return false;
  state_ = State::kEmpty;
  return true;
}

void Parker::park(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (state_.exchange(State::kSleeping) != State::kToken) {
    wait_on(woken_, lock, deadline, [this] { return state_ == State::kToken; });
  }
  state_ = State::kEmpty;
}

void Parker::unpark() {
  if (state_.exchange(State::kToken) != State::kSleeping) return;
  {
    const std::lock_guard until_asleep(mutex_);
  }
  woken_.notify_one();
}

}  // namespace poold::detail
