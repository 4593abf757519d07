#include "base/status.h"

#include "base/text.h"
#include "google/rpc/error_details.pb.h"
#include "google/rpc/status.pb.h"

namespace poold {
namespace {

constexpr std::string_view kReasonPrefix = "ERROR_REASON_";

grpc::StatusCode code_for(v1::ErrorReason reason) {
  switch (reason) {
    case v1::ERROR_REASON_INVALID_ARGUMENT:
    case v1::ERROR_REASON_LIMIT_EXCEEDED:
    case v1::ERROR_REASON_UNKNOWN_POOL: return grpc::INVALID_ARGUMENT;
    case v1::ERROR_REASON_KEY_CONFLICT: return grpc::ALREADY_EXISTS;
    case v1::ERROR_REASON_CANNOT_ENFORCE:
    case v1::ERROR_REASON_OTHER_STORE:
    case v1::ERROR_REASON_OUTCOME_UNKNOWN: return grpc::FAILED_PRECONDITION;
    case v1::ERROR_REASON_JOB_EXPIRED:
    case v1::ERROR_REASON_JOB_NOT_FOUND: return grpc::NOT_FOUND;
    case v1::ERROR_REASON_TOO_MANY_CALLS:
    case v1::ERROR_REASON_POOL_SATURATED: return grpc::RESOURCE_EXHAUSTED;
    case v1::ERROR_REASON_SHUTTING_DOWN:
    case v1::ERROR_REASON_DISK_FULL:
    case v1::ERROR_REASON_STORE_UNAVAILABLE:
    case v1::ERROR_REASON_UNREACHABLE: return grpc::UNAVAILABLE;
    case v1::ERROR_REASON_NOT_ALLOWED: return grpc::PERMISSION_DENIED;
    case v1::ERROR_REASON_UNAUTHENTICATED: return grpc::UNAUTHENTICATED;
    default: return grpc::INTERNAL;
  }
}

v1::ErrorReason reason_for(grpc::StatusCode code) {
  switch (code) {
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
    case grpc::DEADLINE_EXCEEDED: return v1::ERROR_REASON_UNREACHABLE;
    case grpc::RESOURCE_EXHAUSTED: return v1::ERROR_REASON_LIMIT_EXCEEDED;  // A message's size.
    default: return v1::ERROR_REASON_INTERNAL;
  }
}

}  // namespace

grpc::Status to_status(const Error& error) {
  const grpc::StatusCode code = code_for(error.reason());
  google::rpc::Status status;
  status.set_code(code);
  status.set_message(error.message());

  google::rpc::ErrorInfo info;
  info.set_reason(v1::ErrorReason_Name(error.reason()).substr(kReasonPrefix.size()));
  info.set_domain("poold");
  *info.mutable_metadata() = error.metadata();
  status.add_details()->PackFrom(info);

  if (error.has_retry_delay()) {
    google::rpc::RetryInfo retry;
    *retry.mutable_retry_delay() = error.retry_delay();
    status.add_details()->PackFrom(retry);
  }
  return {code, error.message(), status.SerializeAsString()};
}

Error to_error(const grpc::Status& status) {
  Error error = make_error(reason_for(status.error_code()), printable(status.error_message()));
  google::rpc::Status detailed;
  if (!detailed.ParseFromString(status.error_details())) return error;
  for (const google::protobuf::Any& detail : detailed.details()) {
    if (google::rpc::ErrorInfo info; detail.UnpackTo(&info)) {
      v1::ErrorReason reason = error.reason();
      v1::ErrorReason_Parse(std::string(kReasonPrefix) + info.reason(), &reason);
      error.set_reason(reason);
      *error.mutable_metadata() = info.metadata();
    } else if (google::rpc::RetryInfo retry; detail.UnpackTo(&retry)) {
      *error.mutable_retry_delay() = retry.retry_delay();
    }
  }
  return error;
}

}  // namespace poold
