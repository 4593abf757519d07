#pragma once

#include <memory>

#include "base/file_descriptor.h"
#include "server/jobs/engine.h"

namespace poold::rpc {

/// The gRPC services. It listens nowhere: connections are given to it.
class Server {
 public:
  explicit Server(Engine& engine);
  /// Cancels the calls that are still open.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Serves a connected, non-blocking socket, whose peer has been let in.
  void adopt(FileDescriptor connection);

  /// Tells the calls that care, such as health checks, that the engine is in a later phase.
  void announce(Phase phase);

  struct Activity {
    std::size_t open_calls = 0;
    std::uint64_t progress = 0;  ///< Goes up whenever a client takes something sent to it.
  };
  [[nodiscard]] Activity activity() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace poold::rpc
