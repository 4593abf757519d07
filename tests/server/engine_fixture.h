#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <future>

#include "server/jobs/engine.h"
#include "server/store/sqlite/store.h"
#include "tests/support/eventually.h"
#include "tests/support/temporary_directory.h"

namespace poold {

/// A real store whose commits a test can hold up, or fail as a full disk would.
class FaultyStore final : public Store {
 public:
  explicit FaultyStore(const std::filesystem::path& file) : real_(open_sqlite_store(file)) {}

  std::atomic<bool> full = false;
  std::atomic<bool> stalled = false;
  std::atomic<int> commits_begun = 0;

  Result<> commit(const Changes& changes) override {
    ++commits_begun;
    EXPECT_TRUE(eventually([this] { return !stalled; }));
    return full ? make_error(v1::ERROR_REASON_DISK_FULL, "full") : real_->commit(changes);
  }
  std::optional<std::uint64_t> find_key(const std::string& caller, std::string_view key) override {
    return real_->find_key(caller, key);
  }
  [[nodiscard]] const History& history() const override { return real_->history(); }
  std::vector<Finished> finished_after(std::uint64_t sequence, bool with_files,
                                       std::size_t count) override {
    return real_->finished_after(sequence, with_files, count);
  }
  [[nodiscard]] const std::string& id() const override { return real_->id(); }
  std::uint64_t last_id() override { return real_->last_id(); }
  void for_each_unfinished(const std::function<void(StoredJob)>& visit) override {
    real_->for_each_unfinished(visit);
  }
  StoredJob load(std::uint64_t id, Detail detail) override { return real_->load(id, detail); }
  SmallOutput small_output(std::uint64_t id, std::uint32_t attempt) override {
    return real_->small_output(id, attempt);
  }
  std::uint64_t retried_as(std::uint64_t id) override { return real_->retried_as(id); }
  v1::ListJobsResponse list(const v1::ListJobsRequest& request,
                            const std::string& caller) override {
    return real_->list(request, caller);
  }
  Overrides overrides() override { return real_->overrides(); }
  std::vector<std::uint64_t> drained() override { return real_->drained(); }
  Tokens tokens() override { return real_->tokens(); }

 private:
  std::unique_ptr<Store> real_;
};

/// An engine with real processes and a real store, and no network.
class EngineTest : public testing::Test {
 protected:
  using Answer = std::shared_future<Result<v1::Job>>;

  struct Submitted {
    Answer verdict;
    Answer outcome;
    std::shared_ptr<Subscriber> subscriber;
  };

  void start(const std::string& pool_keys, const std::string& more = {}) {
    const std::string config = "pools.default = {work_dir = '.'" +
                               (pool_keys.empty() ? "" : ", " + pool_keys) + "}\n" + more;
    engine_.emplace(
        Engine::Parts{store_, launcher_, directory_.path(), [](Phase) {}},
        parse_config(config, directory_.path() / "poold.toml", default_config(handlers_)).value());
  }

  Submitted submit(const std::string& script, const std::string& key = {},
                   bool wait_for_room = false) {
    v1::JobSpec spec;
    for (const char* word : {"sh", "-c", script.c_str()}) spec.mutable_command()->add_argv(word);
    spec.set_idempotency_key(key);
    return submit(std::move(spec), wait_for_room);
  }

  Submitted submit(v1::JobSpec spec, bool wait_for_room = false) {
    const auto promises = std::make_shared<std::array<std::promise<Result<v1::Job>>, 2>>();
    const auto subscriber = std::make_shared<Subscriber>();
    Submitted submitted{(*promises)[0].get_future(), (*promises)[1].get_future(), subscriber};
    subscriber->caller = caller_;
    subscriber->deliver = [promises](Notice notice) {
      (*promises)[notice.kind == Notice::Kind::kVerdict ? 0 : 1].set_value(std::move(notice.job));
    };
    engine_->admit({{.job = make_job(std::move(spec), caller_.name).value(),
                     .subscription = {.subscriber = subscriber, .awaits_outcome = true},
                     .wait_for_room = wait_for_room}});
    return submitted;
  }

  /// Returns once a job that lasts until open_gate() is running.
  Submitted occupy() {
    Submitted blocker = submit("touch running; until [ -e gate ]; do sleep 0.01; done");
    EXPECT_TRUE(eventually([this] { return exists(directory_.path() / "running"); }));
    return blocker;
  }
  void open_gate() { std::ofstream(directory_.path() / "gate").close(); }

  /// What jobs have appended to the file `log`.
  std::string log() {
    std::ifstream file(directory_.path() / "log");
    return {std::istreambuf_iterator<char>(file), {}};
  }

  /// Makes one of the engine's calls that take a Reply, and waits for that.
  template <class T>
  static Result<T> ask(const std::function<void(Reply<T>)>& call) {
    const auto promise = std::make_shared<std::promise<Result<T>>>();
    std::future<Result<T>> reply = promise->get_future();
    call([promise](Result<T> result) { promise->set_value(std::move(result)); });
    return reply.get();
  }
  v1::PoolStats stats(const std::string& pool = "default") {
    return ask<v1::Stats>([&](auto reply) { engine_->stats({.pool = pool}, std::move(reply)); })
        ->pools(0);
  }
  Result<v1::UpdatePoolResponse> update_pool(const v1::UpdatePoolRequest& request) {
    return ask<v1::UpdatePoolResponse>(
        [&](auto reply) { engine_->update_pool(request, std::move(reply)); });
  }
  Result<v1::Job> cancel(std::uint64_t id) {
    return ask<v1::Job>([&](auto reply) { engine_->cancel(id, caller_, std::move(reply)); });
  }

  static v1::Job job_of(const Answer& answer) { return Result(answer.get()).value(); }
  static bool is_ready(const Answer& answer) {
    return answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  Caller caller_{.name = "ann", .role = v1::ROLE_ADMIN};
  std::vector<Handler> handlers_;
  TemporaryDirectory directory_;
  FaultyStore store_{directory_.path() / "poold.db"};
  Launcher launcher_{Launcher::beside_this_program()};
  std::optional<Engine> engine_;
};

}  // namespace poold
