#pragma once

#include <map>

#include "server/store/postgres/connection.h"
#include "server/store/shared_store.h"

namespace poold::postgres {

/// An input or an output of more than this is not sent to every node.
inline constexpr std::size_t kMostBytesInNews = kKiB;

/// The store after one commit.
struct Totals {
  std::uint64_t version = 0;
  std::uint64_t stamp = 0;
  std::uint64_t last_id = 0;
  std::uint64_t last_sequence = 0;
  History history;
};

/// One node's place in the table by which the nodes learn of each other's commits. A commit is one
/// row, however many jobs it has, so to follow the others costs the server little.
class Journal {
 public:
  [[nodiscard]] const Totals& totals() const { return totals_; }

  /// Runs what `db` has queued, and reads on to the end.
  News catch_up(Connection& db);
  void start_over() { starts_over_ = true; }

  /// Queues the row for a commit that leads to `after`, which gets its version.
  void append(Connection& db, const Changes& changes, Totals& after);
  /// That commit has succeeded.
  void confirm(const Totals& after);

 private:
  Totals totals_;
  bool starts_over_ = true;
  std::map<Deadline, std::uint64_t> expiries_;  // When the rows before each version may go.
  std::uint64_t trimmed_to_ = 0;
  std::uint64_t trims_to_ = 0;
};

}  // namespace poold::postgres
