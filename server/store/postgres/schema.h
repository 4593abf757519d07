#pragma once

#include "server/store/postgres/connection.h"

namespace poold::postgres {

/// The advisory lock that a node holds for its turn. It is "pool" in ASCII.
inline constexpr std::uint64_t kTurnLock = 0x706F6F6C;

/// Creates the schema `poold` or brings it up to date, in one turn, so that nodes that start
/// together do it once. Returns the store's id. Throws Failure.
std::string prepare_store(Connection& db);

}  // namespace poold::postgres
