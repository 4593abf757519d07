#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "server/jobs/job.h"

namespace poold {

/// The bytes of a set of jobs, in which each environment counts once.
/// Any thread may read total(). The rest is for one at a time.
class JobBytes {
 public:
  [[nodiscard]] static std::uint64_t of(const Job& job) {
    return job.bytes() + (job.environment ? job.environment->block().size() : 0);
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::uint64_t total() const { return total_; }
  [[nodiscard]] std::uint64_t total_with(const Job& job) const { return total_ + extra(job); }

  void add(const Job& job) {
    ++count_;
    total_ += extra(job);
    ++sharers_[job.environment.get()];
  }

  void remove(const Job& job) {
    const auto shared = sharers_.find(job.environment.get());
    if (--shared->second == 0) sharers_.erase(shared);
    total_ -= extra(job);
    --count_;
  }

 private:
  [[nodiscard]] std::uint64_t extra(const Job& job) const {
    return sharers_.contains(job.environment.get()) ? job.bytes() : of(job);
  }

  std::unordered_map<const Environment*, std::size_t> sharers_;
  std::size_t count_ = 0;
  std::atomic<std::uint64_t> total_ = 0;
};

}  // namespace poold
