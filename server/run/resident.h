#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include "server/run/handler_process.h"

namespace poold {

/// Keeps one worker supplied with a ready process of its pool's handler, for as long as it exists.
///
/// A thread of its own does that, so a process is also replaced, and its log read, while the worker
/// is idle. The members are for the worker.
class Resident {
 public:
  /// Throws std::system_error if there is no thread to be had.
  Resident(Residence& residence, Launcher& launcher);

  /// Waits for a process that is on its way, having called `before_waiting`. False if that fails
  /// to start, if the last one did and it is too soon for another, or if `stop` comes first.
  bool await_ready(const std::stop_token& stop, const std::function<void()>& before_waiting);
  /// After a false: waits until it is worth asking again, or for a moment.
  void await_next_try(const std::stop_token& stop);

  /// Whether its last several processes have all failed to start.
  [[nodiscard]] bool keeps_failing() const { return failures_ >= kManyFailures; }

  /// Should the process have gone just before, this waits for the next one.
  HandlerReply call(std::uint64_t job_id, std::string_view payload, const std::stop_token& stop);

 private:
  friend class Departures;

  static constexpr int kManyFailures = 5;

  void keep(const std::stop_token& stop);
  std::string keep_one(const Program& program, const std::stop_token& stop);
  void offer(std::shared_ptr<HandlerProcess> process, bool resting);

  Residence& residence_;
  Allowance& allowance_;
  Shim shim_;                               // The keeper's.
  std::shared_ptr<HandlerProcess> in_use_;  // The worker's.

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<HandlerProcess> latest_ POOLD_GUARDED_BY(mutex_);
  bool resting_ POOLD_GUARDED_BY(mutex_) = false;

  std::atomic<int> failures_ = 0;  // In a row.
  std::atomic<bool> has_left_ = false;
  std::jthread keeper_;
};

/// The residents whose workers have left. A pool's threads end one after the other, so if each
/// waited for its process, their times to exit would add up. Thread-safe.
class Departures {
 public:
  /// Has its process exit. That is waited for when this is destroyed.
  void add(std::unique_ptr<Resident> resident);

 private:
  Mutex mutex_;
  std::vector<std::unique_ptr<Resident>> leaving_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
