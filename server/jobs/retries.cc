#include "server/jobs/retries.h"

#include <fmt/core.h>

#include <utility>

#include "base/job_spec.h"

namespace poold {

void Retries::fill_in(const JobPtr& retry, const Caller& caller) {
  const std::uint64_t id = retry->status.retry_of();
  StoredJob original = store_.load(id, Store::Detail::kEverything);
  caller.require_own(original);
  if (!is_final(original.status.state())) {
    throw Failure(
        invalid_argument(fmt::format("job {} has not finished, so it cannot be retried", id)));
  }
  v1::JobSpec spec = original.spec();
  spec.set_idempotency_key(std::string(retry->key()));
  spec.clear_due();
  spec.clear_after();
  for (const std::uint64_t dependency : original.status.waiting_for())
    spec.add_after(latest_retry_of(dependency));
  retry->set_spec(spec);
  retry->environment = std::move(original.environment);
  retry->input = std::move(original.input);

  if (recent_.size() >= sweep_at_) {
    std::erase_if(recent_, [](const auto& entry) {
      const JobPtr job = entry.second.lock();
      return !job || job->stored;
    });
    sweep_at_ = 2 * recent_.size() + 1;
  }
  recent_[id] = retry;
}

// The job itself if it has none.
std::uint64_t Retries::latest_retry_of(std::uint64_t id) {
  while (true) {
    const auto found = recent_.find(id);
    if (const JobPtr recent = found == recent_.end() ? nullptr : found->second.lock();
        recent && !recent->stored && !recent->withdrawn && recent->pool != nullptr) {
      if (recent->id() != 0) return recent->id();
      Error error = make_error(
          v1::ERROR_REASON_POOL_SATURATED,
          fmt::format("the retry of job {}, which this one needs, is waiting for room", id));
      *error.mutable_retry_delay() = to_proto(std::chrono::milliseconds(100));
      throw Failure(error);
    }
    const std::uint64_t next = store_.retried_as(id);
    if (next == 0) return id;
    id = next;
  }
}

}  // namespace poold
