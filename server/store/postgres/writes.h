#pragma once

#include "server/store/postgres/journal.h"

namespace poold::postgres {

/// Queues the changes within the open transaction, and returns what the totals will then be.
Totals write_changes(Connection& db, const Changes& changes, Totals totals);

}  // namespace poold::postgres
