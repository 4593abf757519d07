#pragma once

#include <array>
#include <string>

#include "poold/deadline.h"
#include "server/run/command.h"

namespace poold {

/// The pipes of one command, and the limits on its time and output.
class Capture {
 public:
  /// Throws Failure if the pipes cannot be made.
  Capture(const Invocation& invocation, Output& output, const StopRequest& request_stop);

  /// The ends for the command's stdout and stderr.
  std::array<FileDescriptor, 2> take_write_ends() { return std::move(write_ends_); }

  /// Copies the pipes to the output until `shim` is readable and they are empty. It does not wait
  /// for them to close, since a process outside the job may have been given one.
  /// Returns why the output is incomplete, if it is.
  std::string run_until_readable(int shim);

 private:
  bool copy(Stream stream);
  void check_time();
  template <class Action>
  void store(Action action);
  void give_up(std::string why);

  const Invocation& invocation_;
  Output& output_;
  const StopRequest& request_stop_;
  std::array<FileDescriptor, 2> read_ends_;
  std::array<FileDescriptor, 2> write_ends_;
  std::uint64_t room_;
  Deadline timeout_at_ = kNever;
  Deadline to_disk_at_ = kNever;
  std::string error_;
};

}  // namespace poold
