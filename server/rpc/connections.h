#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "base/result.h"
#include "poold/deadline.h"
#include "server/host/peer.h"

namespace poold::rpc {

/// Has gRPC name each connection by its descriptor, as it once did unasked. Call it before gRPC is
/// used or a thread is started. Without it, no caller is known by its account.
void keep_descriptor_names();

/// The connections that gRPC has been given. For the loop's thread.
///
/// gRPC names a call's connection only by its descriptor, and does not tell when it closes one. A
/// call may be read after its connection's number has gone to another, so a number that has been
/// one account's is never another's.
class Connections {
 public:
  /// Returns the descriptor to give to gRPC. Throws Failure, leaving `connection` as it is, if the
  /// peer has too many.
  FileDescriptor enroll(FileDescriptor& connection, const Peer& peer);

  /// By gRPC's name for it. Null for one with TLS.
  [[nodiscard]] const Peer* peer_of(const std::string& name) const;

  /// Whether some client has yet to take what was sent to it.
  [[nodiscard]] bool has_unread() const;

  /// gRPC would wait for ever to close one whose client does not read.
  void disconnect_all() const;

 private:
  struct Open {
    int descriptor = -1;
    std::uint64_t cookie = 0;  // The kernel's name for the socket.
    std::string origin;
    bool is_remote = false;
  };

  Result<> check_room(const Peer& peer) const;
  FileDescriptor renumber(FileDescriptor& connection, const Peer& peer) const;
  void forget_closed();

  std::map<int, Peer> owners_;
  std::vector<Open> open_;  // With some that have closed.
  std::map<std::string, std::size_t> counts_;
  std::size_t remote_count_ = 0;
  std::size_t sweep_at_ = 0;
  Deadline next_forced_sweep_;
};

}  // namespace poold::rpc
