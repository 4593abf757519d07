#pragma once

#include <sys/types.h>

#include <filesystem>

#include "base/account.h"
#include "base/file_descriptor.h"
#include "poold/deadline.h"
#include "poold/mutex.h"
#include "server/run/allowance.h"
#include "server/run/delegation.h"
#include "server/run/launcher/charter.h"
#include "server/run/shim_protocol.h"

namespace poold {

/// The daemon's handle on the poold-launcher process. Thread-safe.
///
/// Forking a large threaded process is slow, and would copy the daemon's secrets and descriptors.
/// So a small process forks a shim for each worker, and the shim starts that worker's jobs.
class Launcher {
 public:
  /// poold-launcher in the directory of the running program.
  static std::filesystem::path beside_this_program();

  /// Starts it, or throws Failure. Jobs get the limit on open files that this process has now, and
  /// can run as its account or one of `accounts`. `lock` stays held until no job has a process
  /// left.
  explicit Launcher(std::filesystem::path program, Delegation delegation = {},
                    const std::vector<Account>& accounts = {}, const FileDescriptor& lock = {});
  /// Waits for it to exit, which it does once every shim's socket has been closed.
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// The socket of a new shim. Starts the launcher again if it has died. Throws Failure.
  FileDescriptor new_shim();

  /// Unless this is called again first, every job is killed then, even if this process is frozen.
  void kill_jobs_at(Deadline time) const;

  /// CANNOT_ENFORCE unless a job can be run as `account`, with these limits.
  Result<> can_enforce(const Account& account, const shim::Limits& limits) const;

  [[nodiscard]] bool is_own(uid_t account) const { return account == own_uid_; }
  [[nodiscard]] Allowance& allowance() { return allowance_; }

 private:
  void start() POOLD_REQUIRES(mutex_);
  void stop() POOLD_REQUIRES(mutex_);

  const std::filesystem::path program_;
  const Delegation delegation_;
  const FileDescriptor dead_mans_timer_;
  const FileDescriptor lock_;
  const uid_t own_uid_ = geteuid();
  shim::Charter charter_;
  Allowance allowance_;
  Mutex mutex_;
  pid_t process_ POOLD_GUARDED_BY(mutex_) = 0;
  FileDescriptor socket_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
