#include "client/connection.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cctype>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "base/unix_socket.h"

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

// gRPC's own account of a failed connection is not for people.
Error diagnose(const std::filesystem::path& socket) {
  const FileDescriptor probe = connect_to(socket);
  const int error = errno;
  const std::string address = "unix:" + printable(socket.native());
  if (probe) {
    return make_error(v1::ERROR_REASON_UNREACHABLE,
                      "lost the connection to the daemon at " + address);
  }
  if (error == EACCES) {
    return make_error(v1::ERROR_REASON_NOT_ALLOWED, "not allowed to use the daemon at " + address);
  }
  return make_error(v1::ERROR_REASON_UNREACHABLE,
                    error == ENOENT || error == ECONNREFUSED
                        ? "no daemon is running at " + address + "; start poold, or name another"
                        : system_failure("cannot connect to " + address, error).message());
}

}  // namespace

Connection::Connection(std::filesystem::path socket) : socket_(std::move(socket)) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 200);
  channel_ =
      grpc::CreateCustomChannel(uri_of(socket_), grpc::InsecureChannelCredentials(), arguments);
  jobs_ = v1::JobService::NewStub(channel_);
  admin_ = v1::AdminService::NewStub(channel_);
}

Result<> Connection::connect() const {
  const MutexLock lock(mutex_);
  if (!store_id_.empty()) return {};
  grpc::ClientContext context;
  v1::Stats stats;
  Result<> asked = check(admin().GetStats(&context, {}, &stats));
  store_id_ = stats.store_id();
  return asked;
}

void Connection::prepare(grpc::ClientContext& context) const {
  const MutexLock lock(mutex_);
  if (!store_id_.empty()) context.AddMetadata(kStoreHeader, store_id_);
}

// A channel gets on with connecting only while a thread waits on it, or else every five seconds.
void Connection::reconnect() const {
  if (channel_->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_TRANSIENT_FAILURE) return;
  channel_->WaitForConnected(std::chrono::system_clock::now() + std::chrono::milliseconds(300));
}

v1::JobService::Stub& Connection::jobs() const {
  reconnect();
  return *jobs_;
}

v1::AdminService::Stub& Connection::admin() const {
  reconnect();
  return *admin_;
}

Result<> Connection::check(const grpc::Status& status) const {
  if (status.ok()) return {};
  Error error = to_error(status);
  return error.reason() == v1::ERROR_REASON_UNREACHABLE ? diagnose(socket_) : error;
}

}  // namespace poold
