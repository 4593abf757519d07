// What admins ask the engine to do with pools and tokens.

#include <tuple>
#include <utility>

#include "server/jobs/engine.h"
#include "server/jobs/overrides.h"

namespace poold {

void Engine::when_all_have_heard(Task done) {
  if (cluster_) return cluster_->when_all_have_heard(std::move(done));
  done();
}

void Engine::set_paused(Scope scope, bool paused, Reply<v1::Stats> reply) {
  post(std::move(reply), [this, scope = std::move(scope), paused](const Reply<v1::Stats>& answer) {
    roster_.refresh();
    if (!scope.pool.empty()) pools_.configured(scope.pool);
    Overrides changes;
    plan_pause(scope.pool, paused, scope.node.empty(), roster_.chosen(scope.node),
               pools_.overrides(), changes);
    pools_.change(changes, [this, scope, answer](const Result<>& changed) {
      if (!changed) return answer(changed.error());
      when_all_have_heard([=, this] { answer(attempt([&] { return roster_.stats(scope); })); });
    });
  });
}

void Engine::stats(Scope scope, Reply<v1::Stats> reply) {
  post(std::move(reply), [this, scope = std::move(scope)](const Reply<v1::Stats>& answer) {
    std::ignore = attempt([this] { roster_.refresh(); });  // An outage shows in the statistics.
    v1::Stats stats = roster_.stats(scope);
    stats.set_store_id(store_id());
    answer(std::move(stats));
  });
}

void Engine::measure(Reply<Measurements> reply) {
  post(std::move(reply), [this](const Reply<Measurements>& answer) {
    Measurements now{.pools = {},
                     .commit_times = ledger_.commit_times(),
                     .kept_jobs = store_.history().jobs,
                     .kept_bytes = store_.history().bytes,
                     .disk_is_low = !disk_.check()};
    const v1::Stats all = pools_.stats({});
    for (const v1::PoolStats& stats : all.pools()) {
      const Tally& tally = pools_[stats.name()].tally();
      now.pools.push_back({stats, tally.wait_times().all(), tally.run_times().all()});
    }
    answer(std::move(now));
  });
}

void Engine::change_tokens(Tokens added, std::vector<std::string> revoked, Task done) {
  writer_.post([this, added = std::move(added), revoked = std::move(revoked),
                done = std::move(done)]() mutable {
    Changes& changes = ledger_.other_changes();
    changes.new_tokens.merge(added);
    changes.revoked_tokens.insert(changes.revoked_tokens.end(), revoked.begin(), revoked.end());
    ledger_.on_commit(
        [this, done = std::move(done)]() mutable { when_all_have_heard(std::move(done)); });
  });
}

void Engine::update_pool(v1::UpdatePoolRequest request, Reply<v1::UpdatePoolResponse> reply) {
  if (request.pool().empty()) request.set_pool(std::string(kDefaultPool));
  post(std::move(reply), [this, request = std::move(request)](const auto& answer) {
    roster_.refresh();
    pools_.configured(request.pool());
    Overrides changes;
    const v1::UpdatePoolResponse response =
        plan_update(request, roster_.chosen(request.node()), pools_.overrides(), changes);
    pools_.change(changes, [this, response, answer](const Result<>& changed) {
      if (!changed) return answer(changed.error());
      when_all_have_heard([=] { answer(response); });
    });
  });
}

void Engine::reconfigure(Config config) {
  writer_.post([this, config = std::move(config)] {
    if (lifecycle_.phase() != Phase::kServing) return;
    pools_.configure(config.pools);
    retention_.configure(config.retention);
    for (const auto& [name, pool] : pools_) {
      if (!pool.config()) waiting_room_.withdraw_all(&pool, pools_.unknown(name));
    }
  });
}

}  // namespace poold
