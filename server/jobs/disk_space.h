#pragma once

#include <filesystem>

#include "base/file_descriptor.h"
#include "base/result.h"

namespace poold {

/// Keeps enough of the store's disk free for the running jobs to record their outcomes.
/// For the writer's thread.
///
/// The daemon takes on nothing new below a reserve. Other programs may go on filling the disk, so
/// it also owns a file of ballast, which it gives up when a commit finds no space.
class DiskSpace {
 public:
  explicit DiskSpace(const std::filesystem::path& directory);

  /// DISK_FULL while the disk is down to its reserve.
  Result<> check();

  /// False if there was none left to drop.
  bool drop_ballast();

 private:
  FileDescriptor ballast_;
  bool has_ballast_ = false;
  bool low_ = false;
};

}  // namespace poold
