#pragma once

#include <string>

#include "base/file_descriptor.h"

namespace poold {

/// Puts what a resident handler prints into the daemon's log, a line at a time.
class HandlerLog {
 public:
  HandlerLog(std::string handler, FileDescriptor pipe);
  /// Logs what is left.
  ~HandlerLog();
  HandlerLog(const HandlerLog&) = delete;
  HandlerLog& operator=(const HandlerLog&) = delete;

  /// To poll. -1 once the pipe has closed.
  [[nodiscard]] int descriptor() const { return pipe_.get(); }
  /// Never blocks. False if there was nothing to read.
  bool relay();

 private:
  void end_line();

  const std::string handler_;
  FileDescriptor pipe_;
  std::string line_;
};

}  // namespace poold
