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
  /// Changes a pool, and answers once that is on disk.
  void update(const v1::UpdatePoolRequest& request, const Reply<v1::UpdatePoolResponse>& reply);
  /// Likewise for one pool, or all if `name` is empty.
  void set_paused(const std::string& name, bool paused, const Reply<v1::Stats>& reply);
  /// Of one pool, or of all if `name` is empty. Throws UNKNOWN_POOL.
  [[nodiscard]] v1::Stats stats(const std::string& name) const;

  [[nodiscard]] std::size_t size() const { return pools_.size(); }
  auto begin() { return pools_.begin(); }
  auto end() { return pools_.end(); }

 private:
  Ledger& ledger_;
  const Launcher& launcher_;
  const PoolHooks hooks_;
  std::map<std::string, Pool> pools_;
};

}  // namespace poold
