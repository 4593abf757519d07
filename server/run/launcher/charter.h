#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <map>
#include <span>
#include <string>
#include <vector>

namespace poold::shim {

/// What the launcher is told at its start, before the daemon has read anything from a client. No
/// later request can add to it.
struct Charter {
  rlim_t open_files = 0;  ///< The limit that jobs get.
  std::string cgroup;     ///< The directory in which to make theirs, if any.
  /// The other accounts that jobs may run as, with their groups. The first is the primary one.
  std::map<uid_t, std::vector<gid_t>> accounts;

  /// Each account is one argument, of numbers and spaces.
  [[nodiscard]] std::vector<std::string> to_arguments() const;
  [[nodiscard]] static Charter from_arguments(std::span<char*> arguments);
};

}  // namespace poold::shim
