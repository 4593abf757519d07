#include "server/host/listener.h"

#include <spdlog/spdlog.h>
#include <sys/un.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/result.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "server/host/lock_file.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

Listener::Listener(boost::asio::io_context& io, fs::path path)
    : path_(std::move(path)), acceptor_(io), retry_(io) {
  make_directories(path_.parent_path());
  lock_ = lock_or_refuse(path_.native() + ".lock", path_);
  remove_stale_socket(path_);
  try {
    acceptor_ = {io, path_.native()};  // The daemon's umask makes it private.
    acceptor_.native_non_blocking(true);
  } catch (const boost::system::system_error& error) {
    throw Failure(
        system_failure("cannot listen on " + printable(path_.native()), error.code().value()));
  }
}

Listener::~Listener() { unlink(path_.c_str()); }

void Listener::start(std::function<void(FileDescriptor)> serve) {
  serve_ = std::move(serve);
  spdlog::info("listening on unix:{}", printable(path_.native()));
  accept();
}

// gRPC does not tell when it closes one, but a connection has the name of the socket that took it.
void Listener::disconnect_all() const {
  for (int descriptor = 0; descriptor <= highest_descriptor_; ++descriptor) {
    sockaddr_un address{};
    socklen_t size = sizeof address;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sun_family == AF_UNIX && path_.native() == address.sun_path) {
      shutdown(descriptor, SHUT_RDWR);
    }
  }
}

// Takes every connection that is waiting, then waits for more.
void Listener::accept() {
  while (FileDescriptor connection{
      accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    const uid_t user = peer_of(connection.get()).uid;
    if (user == geteuid() || user == 0) {
      highest_descriptor_ = std::max(highest_descriptor_, connection.get());
      serve_(std::move(connection));
    } else {
      spdlog::warn("refused a connection from uid {}", user);
    }
  }
  const auto again = [this](const boost::system::error_code& cancelled) {
    if (!cancelled) accept();
  };
  if (errno == EAGAIN) {
    acceptor_.async_wait(boost::asio::socket_base::wait_read, again);
  } else {
    // Out of descriptors or memory. The connection stays in the backlog.
    retry_.expires_after(std::chrono::milliseconds(20));
    retry_.async_wait(again);
  }
}

}  // namespace poold
