#include "parker.h"

#include "backoff_lock.h"

namespace poold::detail {

bool Parker::spin() {
  constexpr int kLooks = 256;
  for (int look = 0; look < kLooks; ++look) {
    if (state_ == State::kToken) {
      state_ = State::kEmpty;
      return true;
    }
    relax();
  }
  return false;
}

void Parker::park(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (state_.exchange(State::kSleeping) != State::kToken) {
    const auto has_token = [this] { return state_ == State::kToken; };
    if (deadline == kNever) {
      woken_.wait(lock, has_token);
    } else {
      woken_.wait_until(lock, deadline, has_token);
    }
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
