#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>

#include "base/address.h"
#include "base/file_descriptor.h"
#include "server/host/peer.h"

namespace poold {

/// Accepts connections at one address.
///
/// gRPC's own listener would take an address from another daemon, stop for good when descriptors
/// run out once, and not say who is calling.
class Listener {
 public:
  using Serve = std::function<void(FileDescriptor, Peer)>;

  /// Replaces a Unix socket that nobody listens on, and nothing else. Throws Failure.
  Listener(boost::asio::io_context& io, Address address);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// With the port that it was given, if it asked for 0.
  [[nodiscard]] const Address& address() const { return address_; }

  /// From now on gives each connection to `serve`, non-blocking.
  void start(Serve serve);

  /// Whether other accounts can connect to a Unix socket, to be judged by who they are. At first
  /// they cannot.
  void set_shared(bool shared) const;

 private:
  int bind_socket(boost::asio::io_context& io);
  int bind_port(boost::asio::io_context& io);
  void accept();

  Address address_;
  FileDescriptor lock_;
  boost::asio::posix::stream_descriptor socket_;
  boost::asio::steady_timer retry_;
  Serve serve_;
};

}  // namespace poold
