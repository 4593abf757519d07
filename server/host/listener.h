#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <filesystem>
#include <functional>

#include "base/file_descriptor.h"

namespace poold {

/// A Unix socket that only the daemon's owner, and root, may use.
///
/// gRPC's own listener would take a path from another daemon, stop for good when descriptors run
/// out once, and not say who is calling.
class Listener {
 public:
  /// Replaces a socket that nobody listens on, and nothing else. Throws Failure.
  Listener(boost::asio::io_context& io, std::filesystem::path path);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// From now on gives each connection that is let in to `serve`.
  void start(std::function<void(FileDescriptor)> serve);

  /// Cuts every connection. gRPC would wait for ever to close one whose client does not read.
  void disconnect_all() const;

 private:
  void accept();

  const std::filesystem::path path_;
  FileDescriptor lock_;
  boost::asio::local::stream_protocol::acceptor acceptor_;
  boost::asio::steady_timer retry_;
  std::function<void(FileDescriptor)> serve_;
  int highest_descriptor_ = -1;
};

}  // namespace poold
