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
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  const auto channel =
      grpc::CreateCustomChannel(uri_of(socket_), grpc::InsecureChannelCredentials(), arguments);
  jobs_ = v1::JobService::NewStub(channel);
  admin_ = v1::AdminService::NewStub(channel);
}

Result<> Connection::check(const grpc::Status& status) const {
  if (status.ok()) return {};
  Error error = to_error(status);
  return error.reason() == v1::ERROR_REASON_UNREACHABLE ? diagnose(socket_) : error;
}

}  // namespace poold
