#pragma once

#include <grpcpp/support/status.h>

#include "base/result.h"

// Errors as they cross the wire. error.proto describes the format.
namespace poold {

/// The metadata that holds a call to one store. See Stats.store_id.
inline constexpr const char* kStoreHeader = "poold-store";

[[nodiscard]] grpc::Status to_status(const Error& error);

/// Also makes sense of the statuses that gRPC itself produces.
[[nodiscard]] Error to_error(const grpc::Status& status);

}  // namespace poold
