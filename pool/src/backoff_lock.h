#pragma once

#include <atomic>

#include "poold/mutex.h"

namespace poold::detail {

/// A lock for sections of a few nanoseconds.
///
/// Moving the guarded cache lines to another core costs more than many such sections. So a thread
/// that finds the lock taken stays away for a while instead of queueing for it, and the holder gets
/// a run of turns at uncontended speed. Nobody has to be woken, so unlocking is a plain store.
class POOLD_CAPABILITY BackoffLock {
 public:
  void lock() POOLD_ACQUIRE() {
    if (taken_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      lock_contended();
    }
  }

  void unlock() POOLD_RELEASE() { taken_.store(false, std::memory_order_release); }

 private:
  void lock_contended();

  std::atomic<bool> taken_ = false;
};

class POOLD_SCOPED Hold {
 public:
  explicit Hold(BackoffLock& lock) POOLD_ACQUIRE(lock) : lock_(lock) { lock_.lock(); }
  ~Hold() POOLD_RELEASE() { lock_.unlock(); }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

 private:
  BackoffLock& lock_;
};

}  // namespace poold::detail
