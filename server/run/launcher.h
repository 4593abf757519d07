#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <filesystem>

#include "base/file_descriptor.h"
#include "poold/mutex.h"
#include "server/run/allowance.h"

namespace poold {

/// The daemon's handle on the poold-launcher process. Thread-safe.
///
/// Forking a large threaded process is slow, and would copy the daemon's secrets and descriptors.
/// So a small process forks a shim for each worker, and the shim starts that worker's jobs.
class Launcher {
 public:
  /// poold-launcher in the directory of the running program.
  static std::filesystem::path beside_this_program();

  /// Starts it, or throws Failure. Jobs get the limit on open files that this process has now.
  explicit Launcher(std::filesystem::path program);
  /// Waits for it to exit, which it does once every shim's socket has been closed.
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// The socket of a new shim. Starts the launcher again if it has died. Throws Failure.
  FileDescriptor new_shim();

  [[nodiscard]] Allowance& allowance() { return allowance_; }

 private:
  void start() POOLD_REQUIRES(mutex_);
  void stop() POOLD_REQUIRES(mutex_);

  const std::filesystem::path program_;
  rlimit open_files_{};
  Allowance allowance_;
  Mutex mutex_;
  pid_t process_ POOLD_GUARDED_BY(mutex_) = 0;
  FileDescriptor socket_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
