#pragma once

#include <condition_variable>
#include <memory>
#include <stop_token>

#include "poold/mutex.h"

namespace poold {

/// How many workers may have a shim, so that each finds the descriptors for its pipes and files.
/// Without it, a pool that is too large for the limit could spend them all on shims. Thread-safe.
class Allowance {
  struct GiveBack {
    void operator()(Allowance* allowance) const;
  };
  struct Vacate {
    void operator()(Allowance* allowance) const;
  };

 public:
  using Share = std::unique_ptr<Allowance, GiveBack>;

  /// Waits for a share. Null if `stop` comes first.
  [[nodiscard]] Share take(const std::stop_token& stop);

  /// The right to keep a share for as long as a process lives. Null if so many have it that jobs
  /// could be left with none.
  using Tenancy = std::unique_ptr<Allowance, Vacate>;
  [[nodiscard]] Tenancy try_settle();

  /// Whether a share should be given back between jobs.
  [[nodiscard]] bool is_scarce() const;

 private:
  mutable Mutex mutex_;
  std::condition_variable_any given_back_;
  std::size_t total_ POOLD_GUARDED_BY(mutex_) = 1;
  std::size_t taken_ POOLD_GUARDED_BY(mutex_) = 0;
  std::size_t tenants_ POOLD_GUARDED_BY(mutex_) = 0;
};

}  // namespace poold
