#pragma once

#include <optional>

#include "server/jobs/job.h"

namespace poold {

/// A job on its way in. SubmitStreamRequest describes the options.
struct Submission {
  JobPtr job;  ///< From make_job().
  Subscription subscription;
  bool wait_for_room = false;
  std::optional<Duration> first_sent_ago = {};  ///< Set if it is being sent again.
  std::uint64_t last_heard_id = 0;
};

}  // namespace poold
