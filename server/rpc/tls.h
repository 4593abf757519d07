#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/config/config.h"

namespace poold::rpc {

/// They follow the files, so a renewed certificate is in use within a few seconds.
[[nodiscard]] std::shared_ptr<grpc::ServerCredentials> tls_credentials(const TlsConfig& tls);

}  // namespace poold::rpc
