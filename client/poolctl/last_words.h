#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "base/file_descriptor.h"

namespace poold::ctl {

/// While it exists, these signals run `action`, on a thread of its own, before they end poolctl. A
/// second one does not wait for that, and one that poolctl was started ignoring stays ignored.
class LastWords {
 public:
  LastWords(std::vector<int> signals, std::function<void(int signal)> action);
  /// Never returns if one of the signals has come.
  ~LastWords();
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;

  /// Never returns if one of the signals has come.
  static void yield_if_signalled();

 private:
  std::vector<int> signals_;
  std::pair<FileDescriptor, FileDescriptor> pipe_;
  std::jthread thread_;
};

}  // namespace poold::ctl
