#pragma once

#include <memory>

#include "server/store/shared_store.h"

namespace poold {

/// Which database, and who this daemon is there.
struct Membership {
  std::string url;
  std::string node;
  /// The same for two daemons only if the later proves that the earlier and its jobs have ended.
  std::string home;
  Duration lease{};
};

/// Creates or migrates the schema, and joins. It waits for as long as a lease for the server to
/// come up, and for an earlier holder of the node's name to go. Throws Failure.
std::unique_ptr<SharedStore> open_postgres_store(const Membership& membership);

}  // namespace poold
