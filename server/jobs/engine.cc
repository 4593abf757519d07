// The engine's own life: its parts, its turns, and the ways to stop it.

#include "server/jobs/engine.h"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <utility>

#include "server/jobs/runner.h"

namespace poold {

namespace {

using namespace std::chrono_literals;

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
      waiting_room_(store_, ledger_, writer_),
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

void Engine::begin_turn() {
  if (const Result<> begun = cluster_ ? cluster_->begin_turn() : Result<>();
      !begun && begun.error().reason() != v1::ERROR_REASON_STORE_UNAVAILABLE) {
    give_up(begun.error());
  }
}

void Engine::commit() {
  waiting_room_.seat_admitted();
  if (auto& drained = ledger_.other_changes().drained; !drained.empty())
    drained = lifecycle_.drained();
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

// Otherwise a pool that could not start a worker would try again only with its next submission.
void Engine::start_threads_later() {
  if (awaits_threads_.exchange(true)) return;
  writer_.post_at(deadline_after(100ms), [this] {
    awaits_threads_ = false;
    for (auto& [name, pool] : pools_) pool.executor().reconfigure({});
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
    lifecycle_.shutdown_now(whole_queue || !cluster_);
    ledger_.on_commit([this, answer] { answer(lifecycle_.drained()); });
  });
}

void Engine::stop(Duration timeout) {
  writer_.post([this] { lifecycle_.stop_starting(); });
  writer_.post_at(deadline_after(timeout), [this] {
    lifecycle_.stop_running(v1::JOB_STATE_LOST, "the daemon had to stop while it ran");
  });
}

}  // namespace poold
