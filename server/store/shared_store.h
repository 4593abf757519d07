#pragma once

#include "poold/deadline.h"
#include "poold/shared/news.pb.h"
#include "server/store/store.h"

namespace poold {

/// What other nodes have committed since this one last looked.
struct News {
  struct OfJob {
    StoredJob job;                      ///< As it is now. Only its status, unless it is new.
    std::optional<SmallOutput> output;  ///< If it has finished, and that is short.
  };

  std::vector<OfJob> jobs;  ///< In the order of their last changes.
  bool settings_changed = false;
  /// This node is new, or too far behind, and must read all the unfinished jobs instead.
  bool starts_over = false;
};

/// A daemon that has used the store in the last week.
struct Node {
  std::string name;
  bool is_up = false;     ///< Its lease has not ended.
  bool has_left = false;  ///< It stopped cleanly.
  shared::Report report;
};

[[nodiscard]] inline Error store_unavailable(std::string_view why) {
  Error error = make_error(v1::ERROR_REASON_STORE_UNAVAILABLE,
                           "the daemon cannot use its database: " + std::string(why));
  *error.mutable_retry_delay() = to_proto(std::chrono::seconds(1));
  return error;
}

/// A store for several daemons, which write in turns.
///
/// A turn begins with the news, and no other node writes until it ends. So a node decides on the
/// whole and current state, by the same code as a daemon that has a store to itself.
class SharedStore : public Store {
 public:
  /// Both are called on a thread of the store's.
  struct Watcher {
    std::function<void()> wants_turn;  ///< There is news, or the lease has been lost or regained.
    std::function<void(Deadline)> renewed;  ///< No job may outlive this, unless a later one comes.
  };

  SharedStore* shared() final { return this; }

  // For the one thread that writes. All that it does must be within a turn.

  /// Waits for the other nodes. Throws Failure.
  virtual News begin_turn() = 0;
  /// commit() does this too.
  virtual void end_turn() = 0;
  /// For news that could not be acted on. It ends the turn.
  virtual void start_over() = 0;
  /// In order of name.
  virtual std::vector<Node> nodes() = 0;
  /// Counts the commits that were news, as far as this node has heard.
  [[nodiscard]] virtual std::uint64_t version() const = 0;
  /// Likewise, see Finished::sequence.
  [[nodiscard]] virtual std::uint64_t last_sequence() const = 0;

  // For any thread.

  [[nodiscard]] virtual const std::string& node() const = 0;
  [[nodiscard]] virtual Duration lease_length() const = 0;
  /// 0 while the lease cannot be counted on, and after that a number that it has not had before.
  [[nodiscard]] virtual std::uint64_t lease_term() const = 0;
  /// Once this returns, the former watcher is not called.
  virtual void watch(Watcher watcher) = 0;
  /// Exactly these bytes of the OutputPieces. Nothing if they have expired.
  virtual std::optional<std::string> read_output(std::uint64_t id, std::uint32_t attempt,
                                                 std::uint32_t stream, std::uint64_t offset,
                                                 std::size_t count) = 0;
};

}  // namespace poold
