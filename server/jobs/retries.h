#pragma once

#include <unordered_map>

#include "server/jobs/ledger.h"

namespace poold {

/// Makes new jobs from finished ones. For the writer's thread.
class Retries {
 public:
  explicit Retries(Store& store) : store_(store) {}

  /// Fills a blank retry in from its original. Throws Failure.
  void fill_in(const JobPtr& retry, const Caller& caller);

 private:
  std::uint64_t latest_retry_of(std::uint64_t id);

  Store& store_;
  /// By their originals, for as long as the store may not know of them.
  std::unordered_map<std::uint64_t, std::weak_ptr<Job>> recent_;
  std::size_t sweep_at_ = 0;
};

}  // namespace poold
