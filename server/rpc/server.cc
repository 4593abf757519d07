#include "server/rpc/server.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <future>

#include "base/grpc_setup.h"
#include "base/limits.h"
#include "base/refusal.h"
#include "server/rpc/services.h"
#include "server/rpc/tls.h"

namespace poold::rpc {
namespace {

using namespace std::chrono_literals;
using ExternalAcceptor = grpc::experimental::ExternalConnectionAcceptor;

void set_limits(grpc::ServerBuilder& builder) {
  constexpr int kHandshakeMilliseconds = 10'000;
  constexpr int kShortestPingMilliseconds = 5000;
  builder
      .SetMaxReceiveMessageSize(limits::kRequestBytes)
      // For requests that are partly read. Beyond it, gRPC ends calls.
      .SetResourceQuota(grpc::ResourceQuota().Resize(2 * kGiB))
      .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds)
      .AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                          static_cast<int>(limits::kCalls + limits::kStreams + 1))
      .AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1)
      .AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                          kShortestPingMilliseconds)
      .AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace

struct Server::Parts {
  Parts(Engine& engine, const Config& config, grpc::ServerBuilder&& builder)
      : services(builder),
        loop(builder.AddCompletionQueue()),
        access(config.access, engine.stored_tokens()),
        calls(loop, engine, access, connections) {
    set_limits(builder);
    if (config.tls) {
      tls = builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          tls_credentials(*config.tls));
    }
    server = builder.BuildAndStart();
    if (!server) throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "cannot start gRPC"));
    loop.start();
    loop.post([this] { services.route(calls); });
  }

  void adopt(FileDescriptor& connection, const Peer& peer) {
    access.admits(peer).value();
    FileDescriptor enrolled = connections.enroll(connection, peer);
    if (peer.uid || !tls) {
      grpc::AddInsecureChannelFromFd(server.get(), enrolled.release());
      return;
    }
    ExternalAcceptor::NewConnectionParameters parameters;
    parameters.fd = enrolled.release();
    parameters.listener_fd = parameters.fd;  // Newer gRPC wants one, and does nothing with it.
    tls->HandleNewConnection(&parameters);
  }

  void refuse(const FileDescriptor& connection, const Error& why) {
    const std::string refusal = encode_refusal(why);
    send(connection.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
    if (Deadline::clock::now() < quiet_until) return;
    quiet_until = deadline_after(1s);
    spdlog::warn("refused a connection: {}", why.message());
  }

  Services services;
  Loop loop;
  Access access;
  Connections connections;
  Calls calls;
  Deadline quiet_until;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<ExternalAcceptor> tls;
};

Server::Server(Engine& engine, const Config& config) {
  prepare_grpc();
  parts_ = std::make_unique<Parts>(engine, config, grpc::ServerBuilder());
}

Server::~Server() {
  const auto on_loop = [this](auto step) {
    std::packaged_task task(step);
    auto result = task.get_future();
    post(std::move(task));
    return result.get();
  };
  // A client that fails to write, even a ping, drops the replies that it has yet to read.
  const Deadline last_call = deadline_after(1s);
  while (on_loop([this] { return parts_->connections.has_unread(); }) &&
         Deadline::clock::now() < last_call) {
    std::this_thread::sleep_for(2ms);
  }
  on_loop([this] {
    parts_->calls.close();
    parts_->connections.disconnect_all();
  });
  parts_->server->Shutdown(std::chrono::system_clock::now());
  parts_->loop.close();
}

void Server::adopt(FileDescriptor connection, Peer peer) {
  post([this, connection = std::move(connection), peer = std::move(peer)]() mutable {
    const Result<> adopted = attempt([&] { parts_->adopt(connection, peer); });
    if (!adopted) parts_->refuse(connection, adopted.error());
  });
}

void Server::configure(AccessConfig access) {
  post([this, access = std::move(access)] {
    parts_->access.configure(access);
    parts_->calls.review();
  });
}

void Server::set_tokens(Tokens tokens) {
  post([this, tokens = std::move(tokens)]() mutable {
    parts_->access.set_tokens(std::move(tokens));
    parts_->calls.review();
  });
}

void Server::announce(Phase phase) {
  post([this, phase] { parts_->calls.enter(phase); });
}

void Server::post(Task step) { parts_->loop.post(std::move(step)); }

Server::Activity Server::activity() const {
  return {.open_calls = parts_->calls.open_count(),
          .progress = parts_->calls.progress(),
          .drain_progress = parts_->calls.drain_progress()};
}

}  // namespace poold::rpc
