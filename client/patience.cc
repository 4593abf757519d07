#include "client/patience.h"

#include <thread>
#include <utility>

#include "base/random.h"

namespace poold {

using namespace std::chrono_literals;

std::optional<Duration> back_off(const Error& refusal, WhenFull when_full, Deadline give_up_at) {
  if (refusal.reason() != v1::ERROR_REASON_POOL_SATURATED || when_full == WhenFull::kFail)
    return {};
  const Duration asked = from_proto(refusal.retry_delay());
  const Duration delay = asked + random_up_to(asked / 2);
  if (when_full == WhenFull::kWait) return delay;
  const Duration left = give_up_at - Deadline::clock::now();
  return left > Duration::zero() ? std::optional(std::min(delay, left)) : std::nullopt;
}

// An address that swallows what it is sent takes its time to fail, and then to be diagnosed.
Patience::Patience(Duration limit, const Endpoint& endpoint)
    : limit_(limit),
      longest_failing_try_(endpoint.is_local() && endpoint.fallbacks.empty()
                               ? 1s
                               : 30s * (1 + std::ssize(endpoint.fallbacks))) {}

bool Patience::try_again_after(const Error& error) {
  if (!is_outage(error)) return false;
  // A try that lasted was being served, so this outage is a new one.
  if (std::exchange(renewed_, false) || Deadline::clock::now() - last_try_ > longest_failing_try_)
    give_up_at_ = deadline_after(limit_);
  if (Deadline::clock::now() >= give_up_at_) return false;
  std::this_thread::sleep_for(20ms);
  last_try_ = Deadline::clock::now();
  return true;
}

}  // namespace poold
