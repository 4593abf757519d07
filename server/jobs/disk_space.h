#pragma once

#include <atomic>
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

  /// DISK_FULL while the disk is down to its reserve. It looks once for each commit.
  Result<> check();
  void look_again() { has_looked_ = false; }
  /// What it last found. Any thread may ask.
  [[nodiscard]] bool is_low() const { return low_; }

  /// False if there was none left to drop.
  bool drop_ballast();

 private:
  void look();
  [[nodiscard]] std::size_t needed() const;

  FileDescriptor ballast_;
  bool has_ballast_ = false;
  bool has_looked_ = false;
  std::atomic<bool> low_ = false;
};

}  // namespace poold
