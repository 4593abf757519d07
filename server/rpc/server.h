#pragma once

#include <memory>

#include "base/file_descriptor.h"
#include "server/config/config.h"
#include "server/host/peer.h"
#include "server/jobs/engine.h"

namespace poold::rpc {

/// The gRPC services. It listens nowhere: connections are given to it.
class Server {
 public:
  Server(Engine& engine, const Config& config);
  /// Cuts the connections, and cancels the calls that are still open.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Serves a connected, non-blocking socket, or tells it why not. One that is not a Unix socket
  /// gets TLS, if that is configured.
  void adopt(FileDescriptor connection, Peer peer);

  /// Ends the calls of those who lose by it.
  void configure(AccessConfig access);
  void set_tokens(Tokens tokens);

  /// Tells the calls that care, such as health checks, of a change in the engine.
  void announce(Phase phase);

  /// Runs `step` on the thread that handles calls.
  void post(Task step);

  struct Activity {
    std::size_t open_calls = 0;
    std::uint64_t progress = 0;        ///< Goes up whenever a client takes something sent to it.
    std::uint64_t drain_progress = 0;  ///< Likewise, for drained jobs.
  };
  [[nodiscard]] Activity activity() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace poold::rpc
