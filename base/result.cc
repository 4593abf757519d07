#include "base/result.h"

#include <fmt/core.h>

#include <system_error>

namespace poold {

Error make_error(v1::ErrorReason reason, std::string message) {
  Error error;
  error.set_reason(reason);
  error.set_message(std::move(message));
  return error;
}

Error invalid_argument(std::string message) {
  return make_error(v1::ERROR_REASON_INVALID_ARGUMENT, std::move(message));
}

Error limit_exceeded(const std::string& limit, std::uint64_t value, std::uint64_t actual) {
  Error error =
      make_error(v1::ERROR_REASON_LIMIT_EXCEEDED,
                 fmt::format("too many {}: {}, and the limit is {}", limit, actual, value));
  (*error.mutable_metadata())["limit"] = limit;
  (*error.mutable_metadata())["limit_value"] = std::to_string(value);
  return error;
}

Error too_many_open(const std::string& who, const std::string& what, std::uint64_t limit) {
  Error error = limit_exceeded(what + " open at once for " + who, limit, limit + 1);
  error.set_reason(v1::ERROR_REASON_TOO_MANY_CALLS);
  (*error.mutable_metadata())["limit"] = what;
  error.mutable_retry_delay()->set_seconds(1);
  return error;
}

Error system_failure(const std::string& action, int error_number) {
  return make_error(error_number == ENOSPC ? v1::ERROR_REASON_DISK_FULL : v1::ERROR_REASON_INTERNAL,
                    action + ": " + std::generic_category().message(error_number));
}

}  // namespace poold
