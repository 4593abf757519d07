#include "server/jobs/engine.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/job_spec.h"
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

}  // namespace

Engine::Engine(const Parts& parts, const Config& config)
    : store_(parts.store),
      writer_([this] { commit(); }),
      ledger_(store_, writer_, parts.output_dir,
              [this](const JobPtr& job) { timetable_.consider(job); }),
      disk_(parts.output_dir),
      waiting_room_(ledger_, writer_),
      timetable_(store_, ledger_, writer_),
      supervisor_(ledger_, waiting_room_, writer_, disk_),
      pools_(
          ledger_, parts.launcher,
          {.attend =
               [this, &launcher = parts.launcher](Pool& pool, const std::function<void()>& work) {
                 Runner runner(pool, supervisor_, launcher);
                 work();
               },
           .on_idle = [this] { supervisor_.flush(); },
           .on_thread_shortage = [this] { start_threads_later(); },
           .terminated = [this] { writer_.post([this] { lifecycle_.count_terminated_pool(); }); }}),
      gate_(store_, ledger_, pools_, waiting_room_, timetable_, disk_),
      lifecycle_(ledger_, pools_, gate_, supervisor_, timetable_,
                 [this, announce = parts.announce](Phase phase) {
                   announce(phase);
                   if (phase == Phase::kStopped) stopped_.set_value();
                 }),
      retention_(store_, ledger_, writer_, readers_),
      readers_(presets::fixed(2), {.thread_factory = named_threads("reader")}) {
  readers_.prestart_all_core_workers();  // So that a shortage of threads cannot stop reads.
  std::promise<Result<>> recovered;
  std::future<Result<>> recovery = recovered.get_future();
  writer_.post([this, &config, recovered = std::move(recovered)]() mutable {
    Result<> result = attempt([&] { lifecycle_.recover(store_, config.pools); });
    pools_[std::string(kDefaultPool)];
    if (result) {
      pools_.configure(config.pools);
      retention_.configure(config.retention);
    }
    recovered.set_value(std::move(result));
  });
  if (const Result<> result = recovery.get(); !result) {
    halt();
    throw Failure(result.error());
  }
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

void Engine::commit() {
  Result<> committed = ledger_.commit();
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
  // To exit is as safe as to crash: the store has all that was acknowledged.
  const Error& error = committed.error();
  if (error.reason() != v1::ERROR_REASON_DISK_FULL || lifecycle_.phase() >= Phase::kStopping) {
    spdlog::critical("{}; exiting", error.message());
    std::_Exit(EXIT_FAILURE);
  }
  if (!std::exchange(store_is_full_, true)) spdlog::error("{}", error.message());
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
  JobPtr job = ledger_.find(id);
  if (!job) {
    job = std::make_shared<Job>();
    static_cast<StoredJob&>(*job) = store_.load(id, Store::Detail::kSummary);
  }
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

void Engine::set_paused(std::string pool, bool paused, Reply<v1::Stats> reply) {
  post(std::move(reply), [this, pool = std::move(pool), paused](const auto& answer) {
    pools_.set_paused(pool, paused, answer);
  });
}

void Engine::stats(std::string pool, Reply<v1::Stats> reply) {
  post(std::move(reply), [this, pool = std::move(pool)](const Reply<v1::Stats>& answer) {
    v1::Stats stats = pools_.stats(pool);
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
    ledger_.on_commit(std::move(done));
  });
}

void Engine::update_pool(v1::UpdatePoolRequest request, Reply<v1::UpdatePoolResponse> reply) {
  post(std::move(reply), [this, request = std::move(request)](const auto& answer) {
    pools_.update(request, answer);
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

void Engine::shutdown() {
  writer_.post([this] { lifecycle_.shutdown(); });
}

void Engine::shutdown_now(Reply<std::vector<std::uint64_t>> reply) {
  writer_.post([this, reply = std::move(reply)] {
    ledger_.on_commit([reply, drained = lifecycle_.shutdown_now()] { reply(drained); });
  });
}

void Engine::stop(Duration timeout) {
  writer_.post([this] { lifecycle_.stop_starting(); });
  writer_.post_at(deadline_after(timeout), [this] {
    lifecycle_.stop_running(v1::JOB_STATE_LOST, "the daemon had to stop while it ran");
  });
}

}  // namespace poold
