#pragma once

#include "server/jobs/ledger.h"
#include "server/jobs/submission.h"

namespace poold {

/// For two that have one key. Throws KEY_CONFLICT.
void require_same(const StoredJob& known, const Job& resent);

/// If the submission's key is another job's, subscribes it to that one and returns true. For the
/// writer's thread. Throws KEY_CONFLICT or OUTCOME_UNKNOWN.
bool answer_known_key(const Submission& submission, Store& store, Ledger& ledger);

}  // namespace poold
