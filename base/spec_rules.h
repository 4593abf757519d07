#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "poold/v1/job.pb.h"

namespace poold {

using VariableViews = std::vector<std::pair<std::string_view, std::string_view>>;

/// Whether a daemon would take this spec, as far as that does not depend on the daemon's state.
/// `shared_bytes` is what check_variables() gave for any further variables that it will get.
Result<> check_spec(const v1::JobSpec& spec, std::size_t shared_bytes = 0);

/// For a pool, a handler or a token. `whose` starts the error, as in "a pool's".
Result<> check_name(std::string_view whose, std::string_view name);

Result<> check_labels(const google::protobuf::Map<std::string, std::string>& labels);
Result<> check_limits(const v1::Limits& wanted);

/// What the variables count for against the limit on a command's size.
Result<std::size_t> check_variables(const VariableViews& variables);

/// The names and values of a checked spec's environment. They refer to the spec.
[[nodiscard]] VariableViews variables_of(const v1::JobSpec& spec);

}  // namespace poold
