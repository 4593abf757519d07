#pragma once

#include <string>

namespace poold {

/// What an admin's request is about. Empty means all.
struct Scope {
  std::string pool = {};
  std::string node = {};  ///< One of the daemons that share a store.
};

}  // namespace poold
