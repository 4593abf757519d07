#include "server/jobs/pools.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "base/text.h"

namespace poold {

Pool& Pools::operator[](const std::string& name) {
  return pools_.try_emplace(name, name, launcher_, hooks_).first->second;
}

Pool& Pools::configured(const std::string& name, bool as_handler) {
  const auto found = pools_.find(name);
  if (found == pools_.end() || !found->second.config()) throw Failure(unknown(name, as_handler));
  return found->second;
}

Error Pools::unknown(const std::string& name, bool as_handler) const {
  std::vector<std::string_view> names;
  for (const auto& [known, pool] : pools_) {
    if (pool.config() && (as_handler ? pool.config()->handler.has_value() : known != kEchoHandler))
      names.emplace_back(known);
  }
  return make_error(
      v1::ERROR_REASON_UNKNOWN_POOL,
      fmt::format("there is no {} {}; the nearest is '{}'", as_handler ? "handler" : "pool",
                  in_quotes(name), nearest(name.substr(0, limits::kPoolNameBytes), names)));
}

void Pools::configure(const PoolConfigs& configs) {
  for (const auto& [name, config] : configs) {
    Pool& pool = (*this)[name];
    const std::size_t overridden = pool.admin_override().settings.ByteSizeLong();
    pool.configure(&config);
    if (pool.admin_override().settings.ByteSizeLong() != overridden) {
      spdlog::info("pool '{}': keys edited in the config file replace an earlier resize", name);
      ledger_.other_changes().overrides[name] = pool.admin_override();
    }
  }
  for (auto& [name, pool] : pools_) {
    if (pool.admin_override().paused && configs.contains(name))
      spdlog::info("pool '{}' is paused", name);
    if (configs.contains(name)) continue;
    pool.configure(nullptr);
    if (const std::size_t kept = pool.executor().statistics().queue_size; kept > 0) {
      spdlog::warn("pool '{}' is not in the config file; its {} jobs wait for it", name, kept);
    }
  }
}

void Pools::update(const v1::UpdatePoolRequest& request,
                   const Reply<v1::UpdatePoolResponse>& reply) {
  Pool& pool = configured(request.pool().empty() ? std::string(kDefaultPool) : request.pool());
  const PoolOverride former = pool.admin_override();
  v1::UpdatePoolResponse response;
  *response.mutable_before() = pool.settings();
  pool.set_override(pool.override_for(request)).value();
  *response.mutable_after() = pool.settings();

  ledger_.other_changes().overrides[pool.name()] = pool.admin_override();
  ledger_.on_commit(
      [&pool, reply, response] {
        const v1::PoolSettings& now = response.after();
        spdlog::info("pool '{}' now has core {}, max {}, queue {}", pool.name(), now.core_size(),
                     now.max_size(), format_capacity(now.queue_capacity()));
        reply(response);
      },
      [this, &pool, reply, former](const Error& error) {
        if (pool.set_override(former)) ledger_.other_changes().overrides[pool.name()] = former;
        reply(error);
      });
}

void Pools::set_paused(const std::string& name, bool paused, const Reply<v1::Stats>& reply) {
  if (!name.empty()) configured(name);
  for (auto& [known, pool] : pools_) {
    if ((!name.empty() && name != known) || pool.admin_override().paused == paused) continue;
    pool.set_paused(paused);
    ledger_.other_changes().overrides[known] = pool.admin_override();
    spdlog::info("pool '{}' is {}", known, paused ? "paused" : "resumed");
  }
  ledger_.on_commit([this, name, reply] { reply(attempt([&] { return stats(name); })); });
}

v1::Stats Pools::stats(const std::string& name) const {
  v1::Stats all;
  for (const auto& [known, pool] : pools_) {
    if (!name.empty() && name != known) continue;
    v1::PoolStats stats = pool.stats();
    if (pool.config() || stats.queue_size() + stats.scheduled_count() + stats.active_count() > 0) {
      *all.add_pools() = std::move(stats);
    }
  }
  if (all.pools().empty()) throw Failure(unknown(name));
  return all;
}

}  // namespace poold
