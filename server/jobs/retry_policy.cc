#include "server/jobs/retry_policy.h"

#include <algorithm>

#include "base/random.h"

namespace poold {
namespace {

using namespace std::chrono_literals;
using enum v1::JobState;

// For an idempotent call that the daemon's end interrupts. It may be the cause of that.
constexpr std::uint32_t kFreeReruns = 2;

}  // namespace

std::optional<Duration> pause_before_retry(const StoredJob& job, v1::JobState state,
                                           const PoolConfig* pool) {
  if (state == JOB_STATE_SUCCEEDED || state == JOB_STATE_CANCELLED) return {};
  std::uint32_t counted = job.status.attempts();
  if (job.is_call && pool != nullptr && pool->is_idempotent()) {
    const auto lost =
        std::ranges::count(job.status.earlier_attempts(), JOB_STATE_LOST, &v1::Attempt::state);
    if (state == JOB_STATE_LOST && lost < kFreeReruns) return Duration::zero();
    counted -= std::min<std::uint32_t>(lost, kFreeReruns);
  }
  if (counted >= job.max_attempts) return {};

  const v1::JobSpec spec = job.spec();
  Duration pause = spec.has_retry_delay() ? from_proto(spec.retry_delay()) : 1s;
  const Duration longest = std::max<Duration>(pause, 1h);
  for (std::uint32_t attempt = 1; attempt < counted; ++attempt)
    pause = std::min(2 * pause, longest);
  return pause + random_up_to(pause / 4);
}

}  // namespace poold
