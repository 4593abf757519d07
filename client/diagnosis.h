#pragma once

#include "base/result.h"
#include "client/endpoint.h"

namespace poold {

/// Why a call could not reach the daemon, found out by trying again without gRPC, whose own account
/// of that is not for people.
[[nodiscard]] Error diagnose(const Endpoint& endpoint);

/// INVALID_ARGUMENT for credentials that could never work.
Result<> check_credentials(const Endpoint& endpoint);

}  // namespace poold
