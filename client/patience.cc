#include "client/patience.h"

#include <random>
#include <thread>
#include <utility>

namespace poold {

std::optional<Duration> back_off(const Error& refusal, WhenFull when_full, Deadline give_up_at) {
  if (refusal.reason() != v1::ERROR_REASON_POOL_SATURATED || when_full == WhenFull::kFail)
    return {};
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration asked = from_proto(refusal.retry_delay());
  const Duration delay =
      asked + Duration(std::uniform_int_distribution<Duration::rep>(0, asked.count() / 2)(random));
  if (when_full == WhenFull::kWait) return delay;
  const Duration left = give_up_at - Deadline::clock::now();
  return left > Duration::zero() ? std::optional(std::min(delay, left)) : std::nullopt;
}

bool Patience::try_again_after(const Error& error) {
  using namespace std::chrono_literals;
  if (!is_outage(error)) return false;
  // A try that lasted was being served, so this outage is a new one.
  if (std::exchange(renewed_, false) || Deadline::clock::now() - last_try_ > 1s)
    give_up_at_ = deadline_after(limit_);
  if (Deadline::clock::now() >= give_up_at_) return false;
  std::this_thread::sleep_for(20ms);
  last_try_ = Deadline::clock::now();
  return true;
}

}  // namespace poold
