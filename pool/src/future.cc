#include "poold/future.h"

#include <array>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "poold/invoke.h"
#include "scheduler.h"
#include "waiting.h"

namespace poold::detail {
namespace {

// Few futures are ever slept on, so they share these instead of each carrying its own.
struct alignas(64) Bedroom {
  std::mutex mutex;
  std::condition_variable woken;
};

Bedroom& bedroom_of(const FutureState* state) {
  constexpr std::size_t kCount = 61;
  // Never destroyed: a pool with static storage may complete a future while the program exits.
  static union Immortal {
    Immortal() : bedrooms() {}
    ~Immortal() {}  // NOLINT(*-equals-default): that would be deleted.
    std::array<Bedroom, kCount> bedrooms;
  } all;
  return all.bedrooms[reinterpret_cast<std::uintptr_t>(state) % kCount];
}

}  // namespace

void FutureState::announce() {
  if (on_done) on_done();
  if (!has_sleeper_) return;
  Bedroom& bedroom = bedroom_of(this);
  {
    const std::lock_guard until_asleep(bedroom.mutex);
  }
  bedroom.woken.notify_all();
}

bool FutureState::sleep_until(Deadline deadline) {
  const auto done = [this] { return is_done(); };
  if (deadline != kNever && deadline <= Deadline::clock::now()) return done();
  if (spin_until(done)) return true;
  Bedroom& bedroom = bedroom_of(this);
  std::unique_lock lock(bedroom.mutex);
  has_sleeper_ = true;
  return wait_on(bedroom.woken, lock, deadline, done);
}

void FutureState::check() const {
  if (status() == FutureStatus::kFailed) std::rethrow_exception(failure);
  if (status() == FutureStatus::kCancelled) throw CancelledError();
}

bool cancel(FutureState& state, const QueuePlace& place, Interrupt interrupt) {
  if (state.move(FutureStatus::kPending, FutureStatus::kCancelled)) {
    if (const auto scheduler = place.scheduler.lock()) scheduler->remove(place.ticket);
    return true;
  }
  if (!state.move(FutureStatus::kRunning, FutureStatus::kCancelled)) return false;
  if (interrupt == Interrupt::kYes) state.stop.request_stop();
  return true;
}

void Arrivals::add(std::size_t position) {
  const MutexLock lock(mutex_);
  positions_.push_back(position);
  added_.notify_one();
}

std::optional<std::size_t> Arrivals::take(Deadline deadline) {
  MutexLock lock(mutex_);
  const auto has_one = [this]() POOLD_REQUIRES(mutex_) { return !positions_.empty(); };
  if (!wait_on(added_, lock, deadline, has_one)) return {};
  const std::size_t position = positions_.front();
  positions_.pop_front();
  return position;
}

}  // namespace poold::detail
