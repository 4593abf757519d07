#pragma once

#include <optional>

#include "client/client.h"
#include "client/job_stream.h"
#include "client/poolctl/last_words.h"
#include "client/poolctl/options.h"

namespace poold::ctl {

/// The daemon cancels an unnamed batch whose client goes in any way. A named one outlasts a
/// hang-up or a lost connection, so for other ends poolctl does that itself, while this exists.
[[nodiscard]] std::optional<LastWords> cancel_if_interrupted(const Client& client,
                                                             const Options& options,
                                                             JobStream& stream);

}  // namespace poold::ctl
