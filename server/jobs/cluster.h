#pragma once

#include <functional>

#include "server/jobs/mirror.h"
#include "server/jobs/roster.h"
#include "server/jobs/uploads.h"
#include "server/jobs/waiting_room.h"

namespace poold {

/// What a daemon has to do only because it shares its store: hear the news, report, mind its own
/// lease, and settle the jobs of nodes whose leases have ended. For the writer's thread.
class Cluster {
 public:
  struct Parts {
    SharedStore& store;
    Writer& writer;
    Ledger& ledger;
    Pools& pools;
    WaitingRoom& waiting_room;
    Supervisor& supervisor;
    Mirror& mirror;
    Roster& roster;
    Uploads& uploads;
    const Launcher& launcher;
    std::function<void(Tokens)> announce_tokens;
    std::function<void()> announce_reach;  ///< The store has been lost, or regained.
  };

  explicit Cluster(Parts parts) : parts_(std::move(parts)) {}
  ~Cluster() { parts_.store.watch({}); }
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// From now on it asks for turns by itself.
  void start();

  /// If this fails, the turn is still taken, but the ledger has an outage and cannot commit.
  Result<> begin_turn();
  /// Commits, and lets the other nodes have their turns.
  Result<> end_turn();

  /// For a change of settings that has just been committed. Calls `done` once every node that is up
  /// has acted on it, or has had long enough to.
  void when_all_have_heard(Task done);
  [[nodiscard]] bool has_lease() const { return term_ != 0; }
  /// Until a moment after it has its lease again. What it reads from clients then may be old.
  [[nodiscard]] bool has_been_away() const;

 private:
  void mind_lease();
  void hear(News news);
  void note_reach(const Result<>& reached);
  void tick();
  void await_others(std::uint64_t version, Deadline give_up_at, Task done);

  const Parts parts_;
  std::uint64_t term_ = parts_.store.lease_term();
  Deadline in_touch_since_ = Deadline::clock::now();
  Deadline away_until_;
  std::atomic<bool> wants_turn_ = false;
  bool must_report_ = false;
  std::string last_report_;
};

}  // namespace poold
