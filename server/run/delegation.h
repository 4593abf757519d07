#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace poold {

/// The cgroup that the daemon has been given for its jobs.
struct Delegation {
  std::filesystem::path directory;    ///< Empty if there is none.
  std::set<std::string> controllers;  ///< Those that its children have.
  std::string why_none = "the daemon has no cgroup of its own";

  /// If this process is alone in a cgroup that it may write to, moves it to a child of that, and
  /// hands the controllers down.
  static Delegation take();
};

}  // namespace poold
