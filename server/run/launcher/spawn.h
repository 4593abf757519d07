#pragma once

#include <sys/types.h>

#include <span>

#include "server/run/launcher/charter.h"
#include "server/run/shim_protocol.h"

namespace poold::shim {

/// Starts a shim's jobs.
class Spawner {
 public:
  explicit Spawner(const Charter& charter);
  ~Spawner();
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;

  explicit operator bool() const;

  /// Starts a job's process in a group of its own, and in `cgroup` unless that is -1. Returns its
  /// id, or -1 if there is none.
  pid_t spawn(const Request& request, std::span<char> strings,
              std::span<const FileDescriptor> streams, int cgroup);
  /// At which step the last one failed to start its program, if at any.
  [[nodiscard]] const Report& failure() const { return *failure_; }

 private:
  const Charter& charter_;
  const uid_t own_uid_ = geteuid();
  const bool is_privileged_;
  Report* const failure_;  // In memory that a child shares, however it was made.
};

}  // namespace poold::shim
