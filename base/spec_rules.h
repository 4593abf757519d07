#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "poold/v1/job.pb.h"

namespace poold {

/// Whether a daemon would take this spec, as far as that does not depend on the daemon's state.
Result<> check_spec(const v1::JobSpec& spec);

/// The names and values of a checked spec's environment. They refer to the spec.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> variables_of(
    const v1::JobSpec& spec);

}  // namespace poold
