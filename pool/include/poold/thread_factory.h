#pragma once

#include <functional>
#include <string>
#include <thread>

namespace poold {

/// Starts a thread that calls `body` once. To refuse, it throws or returns an empty thread.
/// It may read the statistics and settings of the pool that calls it, and must not otherwise use
/// it.
using ThreadFactory = std::function<std::thread(std::function<void()> body)>;

/// Names its threads `prefix-1`, `prefix-2`, ..., shortening the prefix to fit the kernel's limit.
[[nodiscard]] ThreadFactory named_threads(std::string prefix);

}  // namespace poold
