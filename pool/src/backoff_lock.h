#pragma once

#include <atomic>
#include <cstdint>

#include "poold/mutex.h"

namespace poold::detail {

/// A lock for sections of a few nanoseconds.
///
/// Moving the guarded cache line to another core costs as much as ten such sections. So while
/// threads do little but take this lock, one that finds it taken stands back, and the holder gets a
/// run of turns at uncontended speed: that trebles the rate of empty tasks. A thread that has work
/// of its own between turns barges in at once. Nobody has to be woken, so unlocking is a store.
class POOLD_CAPABILITY BackoffLock {
 public:
  void lock() POOLD_ACQUIRE() {
    ++own_turns_;
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }

  /// For a thread that comes to help, and is not needed while the others are getting on fast.
  void lock_patiently() POOLD_ACQUIRE() {
    if (try_lock()) return;
    stand_back();
    barge();
  }

  void unlock() POOLD_RELEASE() {
    // Relaxed: only the holder changes it, and to the others it is a hint.
    turns_.store(turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    taken_.store(false, std::memory_order_release);
  }

 private:
  bool try_lock() { return !taken_.exchange(true, std::memory_order_acquire); }
  void lock_contended();
  void stand_back() const;
  void barge();

  /// Since this thread last found a lock taken.
  [[gnu::tls_model("initial-exec")]] static inline thread_local std::uint32_t own_turns_ = 0;

  std::atomic<bool> taken_ = false;
  std::atomic<std::uint32_t> turns_ = 0;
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
