#pragma once

#include <atomic>
#include <thread>

#include "poold/mutex.h"
#include "server/store/postgres/connection.h"
#include "server/store/postgres/store.h"

namespace poold::postgres {

/// A thread that renews this node's lease, listens for the others' commits, and is the judge of
/// whether the database can be reached.
///
/// Counted from when the last renewal that succeeded was sent:
///
///   1/2 of the lease   it is no longer counted on, and the node stops its jobs
///   5/6                the shims kill what is left, even if the daemon is frozen
///   all of it          by the database's clock, other nodes may settle those jobs
class Heartbeat {
 public:
  /// The longest that the database may take over a trifle, or a node may keep it waiting in a turn.
  [[nodiscard]] static Duration patience(Duration lease) { return lease / 6; }

  /// Takes the lease, or throws Failure. It ends when this goes.
  explicit Heartbeat(Membership membership);

  /// Throws the Failure of the last renewal, if that failed.
  void check() const;
  /// See SharedStore.
  [[nodiscard]] std::uint64_t term() const;
  void watch(SharedStore::Watcher watcher);
  /// Commits up to this one are no news.
  void has_heard(std::uint64_t version) { heard_ = version; }

 private:
  void join();
  void run(const std::stop_token& stop);
  void renew();
  void note_renewal(Deadline sent);
  void end_stalled_turn();
  void listen_until(Deadline time, const std::stop_token& stop, int stopped);
  void set_trouble(std::optional<Error> trouble);

  const Membership membership_;
  const std::string run_;
  Deadline give_up_at_;
  Connection db_;
  std::atomic<std::uint64_t> heard_ = 0;

  mutable Mutex mutex_;
  SharedStore::Watcher watcher_ POOLD_GUARDED_BY(mutex_);
  std::optional<Error> trouble_ POOLD_GUARDED_BY(mutex_);
  Deadline renewed_ POOLD_GUARDED_BY(mutex_);
  std::uint64_t term_ POOLD_GUARDED_BY(mutex_) = 1;
  std::jthread thread_;
};

}  // namespace poold::postgres
