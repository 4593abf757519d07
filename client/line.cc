#include "client/line.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cctype>
#include <utility>

#include "base/grpc_setup.h"
#include "base/status.h"
#include "client/diagnosis.h"

namespace poold {
namespace {

std::string uri_of(const std::filesystem::path& socket) {
  std::string uri = "unix:";
  for (const unsigned char byte : socket.native()) {
    const bool plain = std::isalnum(byte) != 0 || byte == '/';
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

std::string uri_of(const Address& address) {
  if (address.is_unix()) return uri_of(address.socket);
  if (!is_ip_address(address.host)) return "dns:///" + address.text();
  return (address.host.find(':') == std::string::npos ? "ipv4:" : "ipv6:") + address.text();
}

std::shared_ptr<grpc::ChannelCredentials> credentials_for(const Endpoint& endpoint) {
  if (!endpoint.uses_tls()) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({.pem_root_certs = endpoint.ca,
                               .pem_private_key = endpoint.cert_key,
                               .pem_cert_chain = endpoint.cert});
}

}  // namespace

Line::Line(Endpoint endpoint, const Address& address)
    : endpoint_(std::move(endpoint)), usable_(check_credentials(endpoint_)) {
  endpoint_.address = address;
  prepare_grpc();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   10'000);  // The time for one try, in spite of its name.
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  if (!address.is_unix() || !endpoint_.fallbacks.empty()) {
    // So that a daemon that has vanished or frozen is noticed, 20 seconds after the next ping.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, endpoint_.fallbacks.empty() ? 30'000 : 10'000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  // gRPC aborts on some bad credentials. With no target every call fails, and check() says why.
  channel_ = usable_ ? grpc::CreateCustomChannel(uri_of(endpoint_.address),
                                                 credentials_for(endpoint_), arguments)
                     : grpc::CreateCustomChannel("", nullptr, arguments);
  jobs_ = v1::JobService::NewStub(channel_);
  admin_ = v1::AdminService::NewStub(channel_);
}

void Line::show_token(grpc::ClientContext& context) const {
  if (usable_ && !endpoint_.token.empty())
    context.AddMetadata("authorization", "Bearer " + endpoint_.token);
}

// A channel gets on with connecting only while a thread waits on it, or else every five seconds.
void Line::reconnect() const {
  if (channel_->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_TRANSIENT_FAILURE) return;
  channel_->WaitForConnected(std::chrono::system_clock::now() + std::chrono::milliseconds(300));
}

v1::JobService::Stub& Line::jobs() const {
  reconnect();
  return *jobs_;
}

v1::AdminService::Stub& Line::admin() const {
  reconnect();
  return *admin_;
}

Result<> Line::check(const grpc::Status& status) const {
  if (status.ok()) return {};
  if (!usable_) return usable_;
  Error error = to_error(status);
  return error.reason() == v1::ERROR_REASON_UNREACHABLE ? diagnose(endpoint_) : error;
}

}  // namespace poold
