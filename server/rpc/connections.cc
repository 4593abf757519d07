#include "server/rpc/connections.h"

#include <fcntl.h>
#include <grpcpp/version_info.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/limits.h"

namespace poold::rpc {
namespace {

using namespace std::chrono_literals;

// 0 for anything but a socket.
std::uint64_t cookie_of(int descriptor) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(descriptor, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

// Anyone can open these, so they must leave descriptors for jobs and for the Unix socket.
std::size_t most_remote_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<std::size_t>(limits::kRemoteConnections, descriptors.rlim_cur / 6);
}

}  // namespace

void keep_descriptor_names() {
#if GRPC_CPP_VERSION_MINOR >= 73
  setenv("GRPC_EXPERIMENTS", "-event_engine_for_all_other_endpoints", 1);
#endif
}

FileDescriptor Connections::enroll(FileDescriptor& connection, const Peer& peer) {
  if (open_.size() >= sweep_at_ ||
      (!check_room(peer) && Deadline::clock::now() >= next_forced_sweep_)) {
    forget_closed();
  }
  check_room(peer).value();
  FileDescriptor enrolled = renumber(connection, peer);
  owners_.try_emplace(enrolled.get(), peer);
  open_.push_back({.descriptor = enrolled.get(),
                   .cookie = cookie_of(enrolled.get()),
                   .origin = peer.origin,
                   .is_remote = !peer.uid});
  ++counts_[peer.origin];
  remote_count_ += peer.uid ? 0 : 1;
  return enrolled;
}

Result<> Connections::check_room(const Peer& peer) const {
  if (const auto count = counts_.find(peer.origin);
      count != counts_.end() && count->second >= limits::kConnections) {
    return too_many_open(peer.origin, "connections", limits::kConnections);
  }
  if (!peer.uid && remote_count_ >= most_remote_connections()) {
    return too_many_open("all remote addresses", "connections", most_remote_connections());
  }
  return {};
}

FileDescriptor Connections::renumber(FileDescriptor& connection, const Peer& peer) const {
  const auto is_anothers = [&](int number) {
    const auto owner = owners_.find(number);
    return owner != owners_.end() &&
           (owner->second.uid != peer.uid || owner->second.groups != peer.groups);
  };
  if (!is_anothers(connection.get())) return std::move(connection);
  for (int lowest = connection.get();;) {
    while (is_anothers(lowest)) ++lowest;
    FileDescriptor copy(fcntl(connection.get(), F_DUPFD_CLOEXEC, lowest));
    if (!copy) throw Failure(system_failure("cannot take another connection", errno));
    if (!is_anothers(copy.get())) return copy;
    lowest = copy.get();
  }
}

void Connections::forget_closed() {
  constexpr std::size_t kFewestBetweenSweeps = 64;
  std::erase_if(open_, [this](const Open& connection) {
    if (cookie_of(connection.descriptor) == connection.cookie) return false;
    if (--counts_[connection.origin] == 0) counts_.erase(connection.origin);
    remote_count_ -= connection.is_remote ? 1 : 0;
    return true;
  });
  sweep_at_ = open_.size() + std::max(open_.size() / 4, kFewestBetweenSweeps);
  next_forced_sweep_ = deadline_after(20ms);
}

const Peer* Connections::peer_of(const std::string& name) const {
  constexpr std::string_view kPrefix = "fd:";
  int number = -1;
  if (name.starts_with(kPrefix))
    std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), number);
  const auto owner = owners_.find(number);
  return owner == owners_.end() ? nullptr : &owner->second;
}

bool Connections::has_unread() const {
  return std::ranges::any_of(open_, [](const Open& connection) {
    int bytes = 0;
    return cookie_of(connection.descriptor) == connection.cookie &&
           ioctl(connection.descriptor, TIOCOUTQ, &bytes) == 0 && bytes > 0;
  });
}

void Connections::disconnect_all() const {
  for (const Open& connection : open_) {
    if (cookie_of(connection.descriptor) == connection.cookie)
      shutdown(connection.descriptor, SHUT_RDWR);
  }
}

}  // namespace poold::rpc
