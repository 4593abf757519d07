#pragma once

#include <filesystem>
#include <string>

#include "base/file_descriptor.h"

namespace poold {

/// The directory in which a daemon keeps everything, held against a second daemon.
class StateDir {
 public:
  /// Creates what is missing. Throws Failure.
  explicit StateDir(std::filesystem::path path);

  [[nodiscard]] std::filesystem::path database() const { return path_ / "poold.db"; }
  [[nodiscard]] std::filesystem::path outputs() const { return path_ / "output"; }
  /// For output on its way to a shared store. This empties it.
  [[nodiscard]] std::filesystem::path fresh_spool() const;

  /// The machine's name, and a few digits that stand for this directory on it.
  [[nodiscard]] std::string node_name() const;
  /// Names this directory until the machine restarts.
  [[nodiscard]] std::string identity() const;

  /// Waits until the jobs of an earlier daemon have no process left, so that no retry runs beside
  /// the attempt before it. Returns the lock by which a later daemon will tell that.
  [[nodiscard]] FileDescriptor await_earlier_jobs() const;

  /// Leaves a note for clients of where the daemon listens.
  void link_socket(const std::filesystem::path& socket) const;

 private:
  std::filesystem::path path_;
  FileDescriptor lock_;
};

}  // namespace poold
