#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "server/config/config.h"
#include "server/jobs/cluster.h"
#include "server/jobs/lifecycle.h"
#include "server/jobs/measurements.h"
#include "server/jobs/retention.h"

namespace poold {

/// All that the daemon does with jobs, with no network in sight.
///
/// Any thread may call it, and no call blocks. Replies and notices come on threads of the engine's
/// own, so they must be quick, and none tells of a change before that change is on disk.
class Engine {
 public:
  struct Parts {
    Store& store;
    Launcher& launcher;
    std::filesystem::path output_dir;
    /// Also with the same phase again, when a shared store has been lost or regained.
    std::function<void(Phase)> announce;
    /// Another node may have changed them.
    std::function<void(Tokens)> announce_tokens = nullptr;
  };

  /// Takes up what the store holds, and starts its queued jobs. Throws Failure.
  Engine(const Parts& parts, const Config& config);
  /// Stops at once if it has not stopped yet.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const std::string& store_id() const { return store_.id(); }
  /// STORE_UNAVAILABLE while a shared store is away.
  Result<> check_store() const { return ledger_.check_store(); }

  // Jobs.

  /// Each submission gets a verdict: its job, on disk, or the reason why nothing was stored.
  void admit(std::vector<Submission> batch);
  /// Subscribes to an existing job.
  void follow(std::uint64_t id, Subscription subscription);
  /// Ends a subscriber's subscriptions, with its submissions that wait for room.
  void leave(std::shared_ptr<Subscriber> subscriber);
  void cancel(std::uint64_t id, Caller caller, Reply<v1::Job> reply);

  void cancel_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply);
  /// Deletes finished jobs.
  void remove_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply);

  /// Calls `read` with the store, on a thread that may block, and replies with what it returns.
  template <class T>
  void read(std::function<T(Store&)> read, Reply<T> reply) {
    readers_.execute([this, read = std::move(read), reply = std::move(reply)] {
      reply(attempt([&] { return read(store_); }));
    });
  }

  // Pools.

  void stats(Scope scope, Reply<v1::Stats> reply);
  void measure(Reply<Measurements> reply);
  void update_pool(v1::UpdatePoolRequest request, Reply<v1::UpdatePoolResponse> reply);
  void set_paused(Scope scope, bool paused, Reply<v1::Stats> reply);
  /// Takes the pools and the retention of a config file that has been read again.
  void reconfigure(Config config);

  // Tokens.

  /// Those that are on disk. It blocks, and throws Failure.
  [[nodiscard]] Tokens stored_tokens() const { return store_.tokens(); }
  /// Calls `done` once the change is on disk.
  void change_tokens(Tokens added, std::vector<std::string> revoked, Task done);

  // Stopping. See Lifecycle. A shared queue is left to the other nodes, unless `whole_queue` is
  // set.

  void shutdown(bool whole_queue);
  void shutdown_now(bool whole_queue, Reply<std::vector<std::uint64_t>> reply);
  /// Keeps the queue. Jobs that are still running after `timeout` are stopped, and LOST.
  void stop(Duration timeout);

 private:
  // Runs `step` on the writer's thread. If it throws Failure, that is the reply.
  template <class T, class Step>
  void post(Reply<T> reply, Step step) {
    writer_.post([reply = std::move(reply), step = std::move(step)] {
      if (const Result<> done = attempt([&] { step(reply); }); !done) reply(done.error());
    });
  }
  JobPtr cancel_one(std::uint64_t id, const Caller& caller);
  void abandon(std::vector<JobPtr> jobs);
  void start(const Config& config);
  void when_all_have_heard(Task done);
  void begin_turn();
  void commit();
  void halt();
  void start_threads_later();

  Store& store_;
  Writer writer_;  // Outlives the workers, which post to it until they are joined.
  Ledger ledger_;
  DiskSpace disk_;
  WaitingRoom waiting_room_;
  Timetable timetable_;
  Supervisor supervisor_;
  Pools pools_;
  Roster roster_;
  Mirror mirror_;
  Uploads uploads_;
  Gate gate_;
  Lifecycle lifecycle_;
  std::promise<void> stopped_;
  bool store_is_full_ = false;
  Deadline next_try_;
  std::atomic<bool> awaits_threads_ = false;
  Retention retention_;
  std::optional<Cluster> cluster_;
  ThreadPoolExecutor readers_;
};

}  // namespace poold
