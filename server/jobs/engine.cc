#include "server/jobs/engine.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/job_spec.h"
#include "server/jobs/overrides.h"
#include "server/jobs/runner.h"

namespace poold {

namespace {

using namespace std::chrono_literals;

// `act` returns a job's state, or throws Failure.
template <class Act>
v1::Verdicts judge_each(const std::vector<std::uint64_t>& ids, Act act) {
  v1::Verdicts all;
  for (const std::uint64_t id : ids) {
    v1::Verdict& verdict = *all.add_verdicts();
    verdict.set_index(all.verdicts_size() - 1);
    if (Result<v1::JobState> state = attempt([&] { return act(id); })) {
      verdict.set_id(id);
      verdict.set_state(state.value());
    } else {
      *verdict.mutable_error() = state.error();
    }
  }
  return all;
}

// As safe as a crash: the store has all that was acknowledged.
[[noreturn]] void give_up(const Error& error) {
  spdlog::critical("{}; exiting", error.message());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

Engine::Engine(const Parts& parts, const Config& config)
    : store_(parts.store),
      writer_([this] { begin_turn(); }, [this] { commit(); }),
      ledger_(store_, writer_, parts.output_dir,
              [this](const JobPtr& job) { timetable_.consider(job); }),
      disk_(parts.output_dir),
      waiting_room_(ledger_, writer_),
      timetable_(store_, ledger_, writer_),
      supervisor_(store_, ledger_, waiting_room_, writer_, disk_),
      pools_(
          ledger_, parts.launcher,
          {.attend =
               [this, &launcher = parts.launcher](Pool& pool, const std::function<void()>& work) {
                 Runner runner(pool, supervisor_, uploads_, launcher);
                 work();
               },
           .on_idle = [this] { supervisor_.flush(); },
           .on_thread_shortage = [this] { start_threads_later(); },
           .terminated = [this] { writer_.post([this] { lifecycle_.count_terminated_pool(); }); }}),
      roster_(store_, ledger_, pools_),
      mirror_(store_, ledger_, pools_, supervisor_, timetable_),
      uploads_(ledger_, writer_),
      gate_(store_, ledger_, pools_, waiting_room_, timetable_, disk_),
      lifecycle_(ledger_, pools_, gate_, supervisor_, timetable_,
                 [this, announce = parts.announce](Phase phase) {
                   announce(phase);
                   if (phase == Phase::kStopped) stopped_.set_value();
                 }),
      retention_(store_, ledger_, roster_, writer_, readers_),
      readers_(presets::fixed(2), {.thread_factory = named_threads("reader")}) {
  readers_.prestart_all_core_workers();  // So that a shortage of threads cannot stop reads.
  if (SharedStore* const shared = store_.shared()) {
    cluster_.emplace(
        Cluster::Parts{*shared, writer_, ledger_, pools_, waiting_room_, supervisor_, mirror_,
                       roster_, uploads_, parts.launcher, parts.announce_tokens,
                       [this, announce = parts.announce] { announce(lifecycle_.phase()); }});
  }
  const auto started = std::make_shared<std::promise<Result<>>>();
  std::future<Result<>> start_up = started->get_future();
  writer_.post([this, &config, started] {
    pools_[std::string(kDefaultPool)];
    const Result<> result = attempt([&] { start(config); });
    // Other nodes are to know of this one by then. A full disk is no reason not to start.
    ledger_.on_commit([started, result] { started->set_value(result); },
                      [started, result](const Error&) { started->set_value(result); });
  });
  if (const Result<> result = start_up.get(); !result) {
    halt();
    throw Failure(result.error());
  }
}

// The pools are paused until they are configured, so every job is in its place before one starts.
void Engine::start(const Config& config) {
  ledger_.check_store().value();
  if (!cluster_) {  // Or else the turn has begun with this.
    pools_.adopt(store_.overrides());
    mirror_.recover();
  }
  pools_.configure(config.pools);
  retention_.configure(config.retention);
  supervisor_.settle_orphans([](const std::string&) { return false; });
  if (cluster_) cluster_->start();
}

Engine::~Engine() { halt(); }

void Engine::halt() {
  stop(0s);
  stopped_.get_future().wait();
  writer_.close();
}

// Runs `step` on the writer's thread. If it throws Failure, that is the reply.
template <class T, class Step>
void Engine::post(Reply<T> reply, Step step) {
  writer_.post([reply = std::move(reply), step = std::move(step)] {
    if (const Result<> done = attempt([&] { step(reply); }); !done) reply(done.error());
  });
}

void Engine::begin_turn() {
  if (const Result<> begun = cluster_ ? cluster_->begin_turn() : Result<>();
      !begun && begun.error().reason() != v1::ERROR_REASON_STORE_UNAVAILABLE) {
    give_up(begun.error());
  }
}

void Engine::commit() {
  waiting_room_.seat_admitted();
  Result<> committed = cluster_ ? cluster_->end_turn() : ledger_.commit();
  disk_.look_again();
  if (!committed && committed.error().reason() == v1::ERROR_REASON_DISK_FULL &&
      disk_.drop_ballast()) {
    committed = ledger_.commit();
  }
  if (committed) {
    store_is_full_ = false;
    retention_.consider();
    return;
  }
  const Error& error = committed.error();
  const bool is_stopping = lifecycle_.phase() >= Phase::kStopping;
  if (error.reason() == v1::ERROR_REASON_STORE_UNAVAILABLE) {
    if (is_stopping && !cluster_->has_lease()) give_up(error);
  } else if (error.reason() != v1::ERROR_REASON_DISK_FULL || is_stopping) {
    give_up(error);
  } else if (!std::exchange(store_is_full_, true)) {
    spdlog::error("{}", error.message());
  }
  if (Deadline::clock::now() >= next_try_) {
    next_try_ = deadline_after(100ms);
    writer_.post_at(next_try_, [] {});
  }
}

void Engine::admit(std::vector<Submission> batch) {
  writer_.post([this, batch = std::move(batch)]() mutable {
    for (Submission& submission : batch) gate_.admit(std::move(submission));
  });
}

void Engine::follow(std::uint64_t id, Subscription subscription) {
  writer_.post([this, id, subscription = std::move(subscription)] {
    const Result<> found = attempt([&] { ledger_.subscribe(id, subscription); });
    if (!found) subscription.refuse(found.error());
  });
}

void Engine::leave(std::shared_ptr<Subscriber> subscriber) {
  writer_.post([this, subscriber = std::move(subscriber)] {
    std::vector<JobPtr> jobs;
    jobs.reserve(subscriber->jobs.size());
    for (Job* const job : subscriber->jobs) jobs.push_back(job->shared_from_this());
    // Last first, so that none is let into the room that another gives up.
    std::ranges::sort(jobs, std::greater(),
                      [](const JobPtr& job) { return std::pair(job->wait, job->id()); });
    for (const JobPtr& job : jobs) {
      const bool cancels = Herald::unsubscribe(*job, *subscriber);
      if (job->wait == WaitId::kNone) {
        if (cancels) supervisor_.cancel(job, "its client went away");
      } else if (job->subscriptions.empty()) {
        waiting_room_.withdraw(job, {});
      }
    }
  });
}

// Returns the job, which has the cancellation if it is one of the ledger's. Throws Failure.
JobPtr Engine::cancel_one(std::uint64_t id, const Caller& caller) {
  ledger_.check_store().value();
  JobPtr job = ledger_.find(id);
  if (!job) job = as_job(store_.load(id, Store::Detail::kSummary));
  caller.require_own(*job);
  if (is_final(job->state())) return job;
  if (caller.name != job->caller)
    spdlog::info("{} cancels job {} of {}", caller.name, id, job->caller);
  supervisor_.cancel(job, "it was cancelled");
  return job;
}

void Engine::cancel(std::uint64_t id, Caller caller, Reply<v1::Job> reply) {
  post(std::move(reply), [this, id, caller = std::move(caller)](const Reply<v1::Job>& answer) {
    const JobPtr job = cancel_one(id, caller);
    ledger_.on_commit([answer, summary = job->summary()] { answer(summary); }, answer);
  });
}

void Engine::cancel_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply) {
  post(std::move(reply),
       [this, ids = std::move(ids), caller = std::move(caller)](const auto& answer) {
         ledger_.check_store().value();
         v1::Verdicts verdicts =
             judge_each(ids, [&](std::uint64_t id) { return cancel_one(id, caller)->state(); });
         ledger_.on_commit([answer, verdicts = std::move(verdicts)] { answer(verdicts); }, answer);
       });
}

void Engine::remove_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply) {
  readers_.execute([this, ids = std::move(ids), caller = std::move(caller),
                    reply = std::move(reply)] {
    std::vector<Finished> jobs;
    v1::Verdicts verdicts = judge_each(ids, [&](std::uint64_t id) {
      const StoredJob job = store_.load(id, Store::Detail::kSummary);
      caller.require_own(job);
      jobs.push_back(Retention::removable(job.status));
      return job.status.state();
    });
    if (!jobs.empty()) spdlog::info("{} removes {} jobs", caller.name, jobs.size());
    writer_.post([this, jobs = std::move(jobs), verdicts = std::move(verdicts), reply]() mutable {
      retention_.remove(std::move(jobs),
                        [reply, verdicts = std::move(verdicts)] { reply(verdicts); });
    });
  });
}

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

// Otherwise a pool that could not start a worker would try again only with its next submission.
void Engine::start_threads_later() {
  if (awaits_threads_.exchange(true)) return;
  writer_.post_at(deadline_after(100ms), [this] {
    awaits_threads_ = false;
    for (auto& [name, pool] : pools_) pool.executor().reconfigure({});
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

void Engine::shutdown(bool whole_queue) {
  writer_.post([this, whole_queue] {
    if (whole_queue || !cluster_) return lifecycle_.shutdown();
    spdlog::info("shutting down once the running jobs have finished");
    lifecycle_.stop_starting();
  });
}

void Engine::shutdown_now(bool whole_queue, Reply<std::vector<std::uint64_t>> reply) {
  post(std::move(reply), [this, whole_queue](const auto& answer) {
    if (whole_queue) ledger_.check_store().value();
    ledger_.on_commit(
        [answer, drained = lifecycle_.shutdown_now(whole_queue || !cluster_)] { answer(drained); });
  });
}

void Engine::stop(Duration timeout) {
  writer_.post([this] { lifecycle_.stop_starting(); });
  writer_.post_at(deadline_after(timeout), [this] {
    lifecycle_.stop_running(v1::JOB_STATE_LOST, "the daemon had to stop while it ran");
  });
}

}  // namespace poold
