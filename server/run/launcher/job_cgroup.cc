#include "server/run/launcher/job_cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <tuple>

namespace poold::shim {

JobCgroup::JobCgroup(const std::string& parent, pid_t shim)
    : path_(parent.empty() ? "" : parent + "/job-" + std::to_string(shim)) {}

bool JobCgroup::prepare(const Limits& limits) {
  const bool unlimited = limits == Limits();
  errno = ENOTSUP;
  if (path_.empty()) return unlimited;
  if (unlimited && as_good_as_new_) return true;

  remove();
  if (mkdir(path_.c_str(), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) != 0) return false;
  directory_ = FileDescriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) return false;
  as_good_as_new_ = unlimited;
  std::ignore = set("memory.oom.group", "1");  // Half a job is of no use.

  using std::to_string;
  if (limits.memory_bytes != 0) {
    if (!set("memory.max", to_string(limits.memory_bytes))) return false;
    if (!set("memory.swap.max", "0") && errno != ENOENT) return false;
  }
  if (limits.cpu_microseconds != 0 && !set("cpu.max", to_string(limits.cpu_microseconds) + " " +
                                                          to_string(kCpuPeriodMicroseconds))) {
    return false;
  }
  return limits.processes == 0 || set("pids.max", to_string(limits.processes));
}

void JobCgroup::kill() {
  if (path_.empty()) return;
  as_good_as_new_ = false;  // Some kernels would kill the next process to be started in it.
  std::ignore = set("cgroup.kill", "1");
}

Report::Shortfall JobCgroup::conclude(bool job_failed) {
  Report::Shortfall shortfall = Report::Shortfall::kNone;
  if (directory_ && job_failed) {
    if (has_seen("pids.events", "max ")) shortfall = Report::Shortfall::kProcesses;
    if (has_seen("memory.events", "oom_kill ")) shortfall = Report::Shortfall::kMemory;
  }
  if (!as_good_as_new_ || shortfall != Report::Shortfall::kNone) remove();
  return shortfall;
}

bool JobCgroup::remove() {
  directory_ = {};
  as_good_as_new_ = false;
  return path_.empty() || rmdir(path_.c_str()) == 0 || errno != EBUSY;
}

bool JobCgroup::set(const char* file, const std::string& value) const {
  const FileDescriptor knob(open((path_ + "/" + file).c_str(), O_WRONLY | O_CLOEXEC));
  return knob && write(knob.get(), value.data(), value.size()) >= 0;
}

bool JobCgroup::has_seen(const char* file, const char* event) const {
  const FileDescriptor counts(openat(directory_.get(), file, O_RDONLY | O_CLOEXEC));
  std::array<char, 512> text{};
  if (!counts || read(counts.get(), text.data(), text.size() - 1) <= 0) return false;
  const char* const line = std::strstr(text.data(), event);
  return line != nullptr && line[std::strlen(event)] != '0';
}

}  // namespace poold::shim
