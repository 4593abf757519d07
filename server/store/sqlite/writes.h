#pragma once

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace poold::sqlite {

[[nodiscard]] History read_history(Connection& writer);

/// Writes the changes into the open transaction, and returns `history` as it is with them.
[[nodiscard]] History write_changes(Connection& writer, const Changes& changes, History history);

}  // namespace poold::sqlite
