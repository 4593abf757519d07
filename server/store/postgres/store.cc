#include "server/store/postgres/store.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <tuple>
#include <utility>

#include "server/store/connection_pool.h"
#include "server/store/postgres/heartbeat.h"
#include "server/store/postgres/queries.h"
#include "server/store/postgres/schema.h"
#include "server/store/postgres/writes.h"
#include "server/store/records.h"

namespace poold {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;
using postgres::Heartbeat;

// After a reboot, the server may well come up after the daemon. Returns the store's id.
std::string prepare_once_up(const Membership& membership) {
  Connection db(membership.url, Heartbeat::patience(membership.lease), [] {});
  const Deadline give_up_at = deadline_after(membership.lease);
  for (bool is_first = true;; is_first = false) {
    const bool is_last = db.server_is_up() || Deadline::clock::now() >= give_up_at;
    Result<std::string> id = attempt([&db] { return postgres::prepare_store(db); });
    if (id || is_last) return std::move(id).value();
    if (is_first) spdlog::warn("{}; waiting for it", id.error().message());
    std::this_thread::sleep_for(200ms);
  }
}

// A turn is a transaction that begins by taking one advisory lock. A node can write only in the
// session that has the lock, so a late write fails.
class PostgresStore final : public SharedStore {
 public:
  explicit PostgresStore(const Membership& membership)
      : membership_(membership), id_(prepare_once_up(membership)), heartbeat_(membership) {}

  News begin_turn() override {
    heartbeat_.check();
    if (heartbeat_.term() == 0) throw Failure(store_unavailable("its lease has run out"));
    keys_.forget();
    News news = writer_->afresh_if_stale([this] {
      writer_->queue("BEGIN");
      writer_->queue("SELECT pg_advisory_xact_lock($1)", postgres::kTurnLock);
      return journal_.catch_up(*writer_);
    });
    has_turn_ = true;
    heartbeat_.has_heard(version());
    return news;
  }

  void end_turn() override {
    if (std::exchange(has_turn_, false) && writer_->is_open())
      std::ignore = attempt([this] { writer_->query("COMMIT"); });
  }

  void start_over() override {
    journal_.start_over();
    end_turn();
  }

  Result<> commit(const Changes& changes) override {
    Result<> committed = attempt([&] {
      Connection& db = in_turn();
      postgres::Totals after = journal_.totals();
      if (changes.are_news()) {
        after = postgres::write_changes(db, changes, after);
        journal_.append(db, changes, after);
        heartbeat_.has_heard(after.version);
      }
      // Last, since the heartbeat waits for the row.
      if (changes.report)
        db.queue("UPDATE nodes SET report = $2 WHERE name = $1", node(), *changes.report);
      db.query("COMMIT");
      journal_.confirm(after);
    });
    has_turn_ = false;
    return committed;
  }

  std::optional<std::uint64_t> find_key(const std::string& caller, std::string_view key) override {
    return keys_.find(caller, key, [&] {
      postgres::Rows next = in_turn().query(
          "SELECT key, id FROM jobs WHERE caller = $1 AND key >= $2 ORDER BY key LIMIT 1", caller,
          key);
      return next.next() ? KeyFinder::Next(next.bytes(0), next.integer(1)) : KeyFinder::Next();
    });
  }

  std::vector<Finished> finished_after(std::uint64_t sequence, bool with_files,
                                       std::size_t count) override {
    return postgres::finished_after(in_turn(), sequence, with_files, count);
  }

  std::vector<Node> nodes() override { return postgres::load_nodes(in_turn()); }

  // In the turn's session, so that the others can see that this node is not frozen.
  void for_each_unfinished(const std::function<void(StoredJob)>& visit) override {
    for (std::uint64_t last = 0;;) {
      std::vector<StoredJob> page = postgres::unfinished_after(in_turn(), last);
      if (page.empty()) return;
      last = page.back().status.id();
      for (StoredJob& job : page) visit(std::move(job));
    }
  }

  [[nodiscard]] const History& history() const override { return journal_.totals().history; }
  std::uint64_t last_id() override { return journal_.totals().last_id; }
  [[nodiscard]] std::uint64_t version() const override { return journal_.totals().version; }
  [[nodiscard]] std::uint64_t last_sequence() const override {
    return journal_.totals().last_sequence;
  }

  [[nodiscard]] const std::string& id() const override { return id_; }
  [[nodiscard]] const std::string& node() const override { return membership_.node; }
  [[nodiscard]] Duration lease_length() const override { return membership_.lease; }
  [[nodiscard]] std::uint64_t lease_term() const override { return heartbeat_.term(); }
  void watch(Watcher watcher) override { heartbeat_.watch(std::move(watcher)); }

  StoredJob load(std::uint64_t id, Detail detail) override {
    return read(postgres::load_job, id, detail);
  }
  SmallOutput small_output(std::uint64_t id, std::uint32_t attempt) override {
    return read(postgres::load_small_output, id, attempt);
  }
  std::optional<std::string> read_output(std::uint64_t id, std::uint32_t attempt,
                                         std::uint32_t stream, std::uint64_t offset,
                                         std::size_t count) override {
    return read(postgres::read_output, id, attempt, stream, offset, count);
  }
  std::uint64_t retried_as(std::uint64_t id) override {
    return read([id](Connection& db) {
      return db.integer("SELECT retried_as FROM finished WHERE job = $1", id);
    });
  }
  v1::ListJobsResponse list(const v1::ListJobsRequest& request,
                            const std::string& caller) override {
    return read(postgres::list_jobs, request, caller);
  }
  Overrides overrides() override { return read(postgres::load_overrides); }
  std::vector<std::uint64_t> drained() override { return read(postgres::load_drained); }
  Tokens tokens() override { return read(postgres::load_tokens); }

 private:
  std::unique_ptr<Connection> new_connection() {
    return std::make_unique<Connection>(membership_.url, Heartbeat::patience(membership_.lease),
                                        [this] { heartbeat_.check(); });
  }

  Connection& in_turn() {
    if (has_turn_ && writer_->is_open()) return *writer_;
    heartbeat_.check();
    throw Failure(store_unavailable("the connection was lost"));
  }

  template <class Query, class... Arguments>
  std::invoke_result_t<Query, Connection&, const Arguments&...> read(
      Query query, const Arguments&... arguments) {
    heartbeat_.check();
    return readers_.with_connection([&](Connection& db) {
      return db.afresh_if_stale([&] { return query(db, arguments...); });
    });
  }

  const Membership membership_;
  const std::string id_;
  Heartbeat heartbeat_;
  const std::unique_ptr<Connection> writer_ = new_connection();
  ConnectionPool<Connection> readers_{[this] { return new_connection(); }};
  postgres::Journal journal_;
  KeyFinder keys_;
  bool has_turn_ = false;
};

}  // namespace

std::unique_ptr<SharedStore> open_postgres_store(const Membership& membership) {
  try {
    return std::make_unique<PostgresStore>(membership);
  } catch (const Failure& failure) {
    throw Failure(make_error(failure.error().reason(),
                             "cannot open the store: " + failure.error().message()));
  }
}

}  // namespace poold
