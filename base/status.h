#pragma once

#include <grpcpp/support/status.h>

#include "base/result.h"

// Errors as they cross the wire. error.proto describes the format.
namespace poold {

[[nodiscard]] grpc::Status to_status(const Error& error);

/// Also makes sense of the statuses that gRPC itself produces.
[[nodiscard]] Error to_error(const grpc::Status& status);

}  // namespace poold
