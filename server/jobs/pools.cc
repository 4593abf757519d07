#include "server/jobs/pools.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "base/text.h"
#include "server/jobs/overrides.h"

namespace poold {
namespace {

PoolConfig config_from(const shared::Offer& offer) {
  PoolConfig config;
  config.runs_elsewhere = true;
  config.settings = offer.settings();
  config.limits = offer.limits();
  if (offer.has_timeout()) config.timeout = from_proto(offer.timeout());
  if (offer.stats().is_handler()) config.handler.emplace().idempotent = offer.idempotent();
  return config;
}

}  // namespace

Pool& Pools::operator[](const std::string& name) {
  const auto [entry, is_new] = pools_.try_emplace(name, name, launcher_, hooks_);
  if (is_new && is_shut_down_) entry->second.executor().shutdown_now();
  return entry->second;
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
  ledger_.other_changes().pools_changed = ledger_.is_shared();
  for (const auto& [name, config] : configs) {
    Pool& pool = (*this)[name];
    pool.configure(&config, override_of(overrides_, ledger_.node(), name, config.settings));
    const PoolOverride& now = pool.admin_override();
    if (now.paused) spdlog::info("pool '{}' is paused", name);
    const std::pair place(ledger_.node(), name);
    const PoolOverride stored = overrides_.contains(place) ? overrides_[place] : PoolOverride();
    const std::size_t before = stored.settings.ByteSizeLong();
    if (now.settings.ByteSizeLong() == before && now.paused == stored.paused) continue;
    if (before > 0)
      spdlog::info("pool '{}': keys edited in the config file replace an earlier resize", name);
    ledger_.other_changes().overrides[place] = overrides_[place] = now;
  }
  for (auto& [name, pool] : pools_) {
    if (configs.contains(name)) continue;
    configure_from_afar(pool);
    if (const std::size_t kept = pool.executor().statistics().queue_size;
        kept > 0 && !pool.config()) {
      spdlog::warn("pool '{}' is not in the config file; its {} jobs wait for it", name, kept);
    }
  }
}

void Pools::borrow(const std::map<std::string, shared::Offer>& offers) {
  borrowed_.clear();
  for (const auto& [name, offer] : offers) {
    borrowed_.emplace(name, config_from(offer));
    (*this)[name];
  }
  for (auto& [name, pool] : pools_) {
    if (!pool.runs_here()) configure_from_afar(pool);
  }
}

void Pools::configure_from_afar(Pool& pool) {
  const auto borrowed = borrowed_.find(pool.name());
  pool.configure(borrowed == borrowed_.end() ? nullptr : &borrowed->second);
}

void Pools::adopt(Overrides stored) {
  overrides_ = ledger_.other_changes().overrides;
  overrides_.merge(stored);
  apply_overrides();
}

void Pools::change(const Overrides& changes, const Reply<std::monostate>& done) {
  Overrides& uncommitted = ledger_.other_changes().overrides;
  ledger_.on_commit([done] { done({}); },
                    [this, done, former = overrides_, uncommitted](const Error& error) {
                      overrides_ = former;
                      ledger_.other_changes().overrides = uncommitted;
                      apply_overrides();
                      done(error);
                    });
  for (const auto& [place, change] : changes) overrides_[place] = uncommitted[place] = change;
  apply_overrides();
}

void Pools::apply_overrides() {
  for (auto& [name, pool] : pools_) {
    if (!pool.runs_here()) continue;
    const std::string former = pool.settings().SerializeAsString();
    const bool was_paused = pool.is_paused();
    pool.set_override(override_of(overrides_, ledger_.node(), name, pool.config()->settings));
    if (const v1::PoolSettings& now = pool.settings(); now.SerializeAsString() != former) {
      spdlog::info("pool '{}' now has core {}, max {}, queue {}", name, now.core_size(),
                   now.max_size(), format_capacity(now.queue_capacity()));
    }
    if (pool.is_paused() != was_paused)
      spdlog::info("pool '{}' is {}", name, was_paused ? "resumed" : "paused");
  }
}

void Pools::shut_down(bool runs_queue) {
  is_shut_down_ = true;
  for (auto& [name, pool] : pools_) {
    if (runs_queue && pool.runs_here()) {
      pool.executor().shutdown();
    } else {
      pool.executor().shutdown_now();  // Its jobs stay queued in the store.
    }
  }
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
