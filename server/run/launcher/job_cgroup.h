#pragma once

#include <sys/types.h>

#include <string>

#include "server/run/shim_protocol.h"

namespace poold::shim {

/// The cgroup in which one shim starts its jobs. Without a parent there is none, and all of this
/// does nothing.
///
/// A new cgroup adds a quarter to the cost of a short job, so one that is as good as new is kept.
class JobCgroup {
 public:
  JobCgroup(const std::string& parent, pid_t shim);
  ~JobCgroup() { remove(); }
  JobCgroup(const JobCgroup&) = delete;
  JobCgroup& operator=(const JobCgroup&) = delete;

  /// Before each job. False, with errno, if the limits cannot be set.
  bool prepare(const Limits& limits);
  /// Its directory, or -1.
  [[nodiscard]] int descriptor() const { return directory_.get(); }
  void kill();
  /// After each job, once it has no process left.
  Report::Shortfall conclude(bool job_failed);
  /// False if it is still there, because it has processes.
  bool remove();

 private:
  [[nodiscard]] bool set(const char* file, const std::string& value) const;
  [[nodiscard]] bool has_seen(const char* file, const char* event) const;

  const std::string path_;
  FileDescriptor directory_;
  bool as_good_as_new_ = false;
};

}  // namespace poold::shim
