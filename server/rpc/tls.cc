// All use of gRPC's experimental TLS options.

#include "server/rpc/tls.h"

#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>

namespace poold::rpc {

std::shared_ptr<grpc::ServerCredentials> tls_credentials(const TlsConfig& tls) {
  namespace experimental = grpc::experimental;
  constexpr unsigned kSecondsBetweenLooks = 2;
  experimental::TlsServerCredentialsOptions options(
      std::make_shared<experimental::FileWatcherCertificateProvider>(
          tls.key, tls.cert, tls.client_ca, kSecondsBetweenLooks));
  options.watch_identity_key_cert_pairs();
  if (!tls.client_ca.empty()) {
    options.watch_root_certs();
    // An untrusted certificate is refused. A client with none gets in, and must show a token.
    options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return experimental::TlsServerCredentials(options);
}

}  // namespace poold::rpc
