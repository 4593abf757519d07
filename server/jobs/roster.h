#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/scope.h"
#include "server/jobs/pools.h"
#include "server/store/shared_store.h"

namespace poold {

/// This daemon and any that share its store, as they last reported. For the writer's thread.
class Roster {
 public:
  Roster(Store& store, Ledger& ledger, Pools& pools)
      : store_(store.shared()), ledger_(ledger), pools_(pools) {}

  /// Reads the others' reports. Throws Failure.
  void refresh();
  [[nodiscard]] shared::Report own_report() const;

  /// The one with this name, or all with this one first. Throws Failure for an unknown name.
  [[nodiscard]] std::vector<Node> chosen(const std::string& name) const;
  /// Throws Failure for an unknown pool or node.
  [[nodiscard]] v1::Stats stats(const Scope& scope) const;

  /// For another node.
  [[nodiscard]] bool is_up(const std::string& name) const;
  [[nodiscard]] bool all_have_heard(std::uint64_t version) const;
  /// Whether a client of any node may still have to read the job.
  [[nodiscard]] bool is_held(const Finished& job) const;

 private:
  SharedStore* const store_;
  Ledger& ledger_;
  Pools& pools_;
  std::vector<Node> others_;
  std::unordered_set<std::uint64_t> held_;
  std::uint64_t held_up_to_sequence_ = UINT64_MAX;
};

}  // namespace poold
