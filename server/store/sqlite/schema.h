#pragma once

#include "server/store/sqlite/connection.h"

namespace poold::sqlite {

/// Sets the writer's connection up for durable commits, and brings the schema up to date.
/// Throws Failure, having changed nothing, for a database that is damaged, newer or not ours.
void prepare_store(Connection& writer);

}  // namespace poold::sqlite
