#pragma once

#include <cstddef>
#include <cstdint>

namespace poold {

/// A pool moves through these in order, and may skip kShutdown or kStop.
enum class RunState {
  kRunning,     ///< Accepts tasks.
  kShutdown,    ///< Accepts none, and runs those that are queued.
  kStop,        ///< Has given up its queue, and asked the running tasks to stop.
  kTidying,     ///< Has no worker left. The `terminated` hook is running.
  kTerminated,  ///< That hook has returned.
};

/// A pool at one instant.
struct Statistics {
  RunState run_state = RunState::kRunning;
  bool paused = false;
  std::size_t pool_size = 0;
  std::size_t largest_pool_size = 0;
  std::size_t active_count = 0;  ///< Workers that have a task.
  std::size_t queue_size = 0;
  std::size_t waiting_count = 0;  ///< Submissions that wait for room.
  std::uint64_t task_count = 0;   ///< Tasks completed, running or queued.
  std::uint64_t completed_count = 0;
  std::uint64_t rejected_count = 0;
};

}  // namespace poold
