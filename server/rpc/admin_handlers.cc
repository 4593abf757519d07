#include <algorithm>
#include <utility>

#include "server/jobs/drain_cursor.h"
#include "server/rpc/handlers.h"
#include "server/rpc/timer.h"

namespace poold::rpc {
namespace {

using namespace std::chrono_literals;

template <class Request>
Scope scope_of(const Request& request) {
  return {.pool = request.pool(), .node = request.node()};
}

// Asks, sends, waits, and again: a slow client gets fewer snapshots, and none piles up.
class WatchStats {
 public:
  WatchStats(Streaming<v1::WatchStatsRequest, v1::Stats> call, Engine& engine, Duration interval)
      : call_(std::move(call)), engine_(engine), interval_(interval) {}

  void start() {
    call_->on_phase([this](Phase phase) {
      stopped_ = phase == Phase::kStopped;
      timer_.cut_short();
    });
    ask();
  }

 private:
  void ask() {
    engine_.stats(scope_of(call_->request()),
                  call_->on_reply<v1::Stats>([this, last = stopped_](const v1::Stats& stats) {
                    call_->write(stats, [this] { wait(); });
                    if (last) call_->finish();
                  }));
  }

  void wait() {
    timer_.start(stopped_ ? 0s : interval_, [this] { ask(); });
  }

  const Streaming<v1::WatchStatsRequest, v1::Stats> call_;
  Engine& engine_;
  const Duration interval_;
  Timer timer_{*call_};
  bool stopped_ = false;
};

void finish_when_idle(UnaryCall<v1::PausePoolRequest, v1::Stats>& call, Engine& engine,
                      Timer& timer, const v1::Stats& now) {
  const auto is_busy = [](const v1::PoolStats& pool) { return pool.active_count() > 0; };
  if (!call.request().wait() || std::ranges::none_of(now.pools(), is_busy)) return call.finish(now);
  if (!std::ranges::all_of(now.pools(), &v1::PoolStats::paused)) {
    return call.fail(invalid_argument("the pool has been resumed meanwhile"));
  }
  timer.start(20ms, [&] {
    engine.stats(scope_of(call.request()), call.on_reply<v1::Stats>([&](const v1::Stats& later) {
      finish_when_idle(call, engine, timer, later);
    }));
  });
}

using DrainCall = RespondingCall<v1::DrainedJobs, grpc::ServerAsyncWriter<v1::DrainedJobs>>;

void send_drained(DrainCall& call, Engine& engine, const std::shared_ptr<DrainCursor>& cursor) {
  using Message = std::optional<v1::DrainedJobs>;
  engine.read<Message>(
      [cursor](Store& store) { return cursor->next(store); },
      call.on_reply<Message>([&call, &engine, cursor](const Message& message) {
        if (!message) return call.finish();
        call.note_drain_progress();
        call.write(*message, [&call, &engine, cursor] { send_drained(call, engine, cursor); });
      }));
}

Reply<std::vector<std::uint64_t>> then_send_drained(DrainCall& call, Engine& engine) {
  return call.on_reply<std::vector<std::uint64_t>>(
      [&call, &engine](std::vector<std::uint64_t> ids) {
        send_drained(call, engine, std::make_shared<DrainCursor>(std::move(ids)));
      });
}

}  // namespace

void get_stats(const Unary<v1::GetStatsRequest, v1::Stats>& call, Engine& engine) {
  engine.stats(scope_of(call->request()), call->reply());
}

void watch_stats(const Streaming<v1::WatchStatsRequest, v1::Stats>& call, Engine& engine) {
  const v1::WatchStatsRequest& request = call->request();
  const Duration interval = request.has_interval() ? from_proto(request.interval()) : 1s;
  if (interval < 10ms || interval > 1h) {
    call->fail(invalid_argument("interval must be from 10ms to 1h"));
    return;
  }
  call->keep(std::make_shared<WatchStats>(call, engine, interval)).start();
}

void update_pool(const Unary<v1::UpdatePoolRequest, v1::UpdatePoolResponse>& call, Engine& engine) {
  engine.update_pool(call->request(), call->reply());
}

void pause_pool(const Unary<v1::PausePoolRequest, v1::Stats>& call, Engine& engine) {
  Timer& timer = call->keep(std::make_shared<Timer>(*call));
  engine.set_paused(
      scope_of(call->request()), true,
      call->on_reply<v1::Stats>([&paused = *call, &engine, &timer](const v1::Stats& now) {
        finish_when_idle(paused, engine, timer, now);
      }));
}

void resume_pool(const Unary<v1::ResumePoolRequest, v1::Stats>& call, Engine& engine) {
  engine.set_paused(scope_of(call->request()), false, call->reply());
}

void shutdown(const Unary<v1::ShutdownRequest, v1::ShutdownResponse>& call, Engine& engine) {
  engine.shutdown(call->request().whole_queue());
  const Phase awaited = call->request().wait() ? Phase::kStopped : Phase::kDraining;
  call->on_phase([call = call.get(), awaited](Phase phase) {
    if (phase >= awaited) call->finish({});
  });
}

void shutdown_now(const Streaming<v1::ShutdownNowRequest, v1::DrainedJobs>& call, Engine& engine) {
  engine.shutdown_now(call->request().whole_queue(), then_send_drained(*call, engine));
}

void read_drained(const Streaming<v1::ReadDrainedRequest, v1::DrainedJobs>& call, Engine& engine) {
  engine.read<std::vector<std::uint64_t>>(&Store::drained, then_send_drained(*call, engine));
}

}  // namespace poold::rpc
