#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// A connection that is not let in never reaches gRPC, so there is no call to fail. It is sent an
// HTTP/2 GOAWAY frame instead, whose debug data says why.
namespace poold {

/// For NOT_ALLOWED or TOO_MANY_CALLS.
[[nodiscard]] std::string encode_refusal(const Error& error);

/// Nothing if these are not the first bytes of a refusal.
[[nodiscard]] std::optional<Error> decode_refusal(std::string_view bytes);

}  // namespace poold
