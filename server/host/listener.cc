#include "server/host/listener.h"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <utility>

#include "base/files.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unix_socket.h"
#include "server/host/lock_file.h"

namespace poold {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;
using asio::ip::tcp;

void remove_stale_socket(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = symlink_status(path, absent);
  if (absent) return;
  if (!is_socket(status) || connect_to(path)) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                             fmt::format("cannot listen on {}: {}", printable(path.native()),
                                         is_socket(status) ? "another program is listening there"
                                                           : "it exists, and is not a socket")));
  }
  unlink(path.c_str());
}

Peer local_peer(int connection) {
  const ucred credentials = peer_of(connection);
  socklen_t bytes = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr,
             &bytes);  // It fails, and tells the size.
  std::vector<gid_t> groups(bytes / sizeof(gid_t));
  if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) != 0) groups.clear();
  groups.push_back(credentials.gid);
  return {.origin = "uid " + std::to_string(credentials.uid),
          .uid = credentials.uid,
          .groups = std::move(groups)};
}

// A machine that has vanished is noticed in about a minute. The kernel answers these probes even
// for a client that is stopped or busy, as gRPC's pings would not be.
void tune(int connection) {
  for (const auto& [level, option, value] : {std::array{int{IPPROTO_TCP}, TCP_NODELAY, 1},
                                             {SOL_SOCKET, SO_KEEPALIVE, 1},
                                             {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                             {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                             {IPPROTO_TCP, TCP_KEEPCNT, 3}}) {
    setsockopt(connection, level, option, &value, sizeof value);
  }
}

}  // namespace

Listener::Listener(asio::io_context& io, Address address)
    : address_(std::move(address)), socket_(io), retry_(io) {
  try {
    socket_.assign(address_.is_unix() ? bind_socket(io) : bind_port(io));
    socket_.native_non_blocking(true);
  } catch (const boost::system::system_error& error) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                             fmt::format("cannot listen on {}: {}", printable(address_.text()),
                                         error.code().message())));
  }
}

Listener::~Listener() {
  if (address_.is_unix()) unlink(address_.socket.c_str());
}

int Listener::bind_socket(asio::io_context& io) {
  const fs::path& path = address_.socket;
  make_directories(path.parent_path());
  lock_ = lock_or_refuse(path.native() + ".lock", path);
  remove_stale_socket(path);
  return asio::local::stream_protocol::acceptor(io, path.native())
      .release();  // Private, by the umask.
}

int Listener::bind_port(asio::io_context& io) {
  const auto found = tcp::resolver(io).resolve(address_.host, std::to_string(address_.port),
                                               tcp::resolver::numeric_service);
  const auto chosen = std::find_if(found.begin(), found.end(), [](const auto& entry) {
    return entry.endpoint().address().is_v4();
  });
  const tcp::endpoint endpoint = *(chosen == found.end() ? found.begin() : chosen);
  if (address_.is_loopback() && !endpoint.address().is_loopback()) {
    throw Failure(invalid_argument(address_.host + " is not on loopback on this machine"));
  }
  tcp::acceptor acceptor(io, endpoint.protocol());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  address_.port = acceptor.local_endpoint().port();
  return acceptor.release();
}

void Listener::start(Serve serve) {
  serve_ = std::move(serve);
  accept();
}

void Listener::set_shared(bool shared) const {
  if (address_.is_unix()) chmod(address_.socket.c_str(), shared ? DEFFILEMODE : S_IRUSR | S_IWUSR);
}

// Takes the connections that are waiting, then waits for more.
void Listener::accept() {
  constexpr int kMostAtOnce = 64;  // Signals and other listeners share this thread.
  Duration pause{};
  for (int taken = 0; taken < kMostAtOnce; ++taken) {
    tcp::endpoint remote;
    auto size = static_cast<socklen_t>(remote.capacity());
    FileDescriptor connection(
        accept4(socket_.native_handle(), remote.data(), &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection && errno == EAGAIN) {
      socket_.async_wait(asio::posix::descriptor_base::wait_read,
                         [this](const boost::system::error_code& cancelled) {
                           if (!cancelled) accept();
                         });
      return;
    }
    if (!connection) {
      pause =
          std::chrono::milliseconds(20);  // Out of descriptors or memory. It stays in the backlog.
      break;
    }
    if (!address_.is_unix()) tune(connection.get());
    Peer peer = address_.is_unix()
                    ? local_peer(connection.get())
                    : Peer{.origin = remote.address().to_string(), .uid = {}, .groups = {}};
    serve_(std::move(connection), std::move(peer));
  }
  retry_.expires_after(pause);
  retry_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) accept();
  });
}

}  // namespace poold
