#pragma once

#include <functional>
#include <map>
#include <string>

#include "server/jobs/ledger.h"
#include "server/jobs/pool.h"

namespace poold {

/// The daemon's pools, by name. For the writer's thread.
class Pools {
 public:
  Pools(Ledger& ledger, const Launcher& launcher, PoolHooks hooks)
      : ledger_(ledger), launcher_(launcher), hooks_(std::move(hooks)) {}

  /// Adds the pool, unconfigured, if it is new.
  Pool& operator[](const std::string& name);
  /// The pool if it takes jobs. Throws UNKNOWN_POOL otherwise.
  Pool& configured(const std::string& name, bool as_handler = false);

  [[nodiscard]] Error unknown(const std::string& name, bool as_handler = false) const;

  /// Makes the pools match the config file. One that has left it keeps its jobs, and starts none.
  void configure(const PoolConfigs& configs);
  /// Takes the pools that only other nodes run, to accept jobs for them.
  void borrow(const std::map<std::string, shared::Offer>& offers);

  [[nodiscard]] const Overrides& overrides() const { return overrides_; }
  /// Takes those that the store has.
  void adopt(Overrides stored);
  /// Applies these now. They are taken back if the next commit fails, and `done` is told which.
  void change(const Overrides& changes, const Reply<std::monostate>& done);

  /// Has each pool run its queue or leave it, and end.
  void shut_down(bool runs_queue);
  /// Of one pool, or of all if `name` is empty. Throws UNKNOWN_POOL.
  [[nodiscard]] v1::Stats stats(const std::string& name) const;

  [[nodiscard]] std::size_t size() const { return pools_.size(); }
  auto begin() { return pools_.begin(); }
  auto end() { return pools_.end(); }

 private:
  void apply_overrides();
  void configure_from_afar(Pool& pool);

  Ledger& ledger_;
  const Launcher& launcher_;
  const PoolHooks hooks_;
  Overrides overrides_;
  PoolConfigs borrowed_;
  bool is_shut_down_ = false;
  std::map<std::string, Pool> pools_;
};

}  // namespace poold
