#include "server/store/sqlite_store.h"

#include <fmt/format.h>

#include "base/text.h"
#include "poold/mutex.h"
#include "server/store/sqlite.h"
#include "server/store/sqlite_listing.h"
#include "server/store/sqlite_queries.h"
#include "server/store/sqlite_schema.h"
#include "server/store/sqlite_writes.h"

namespace poold {
namespace {

using sqlite::Connection;
using sqlite::Rows;

// Connections for reading: one for each thread that is at it, so none waits for another.
class Readers {
 public:
  explicit Readers(std::filesystem::path file) : file_(std::move(file)) {}

  // Later, there may be no descriptor to be had. A connection opens the log at its first read.
  void open_ahead(int count) {
    if (count > 0) with_connection([&](Connection&) { open_ahead(count - 1); });
  }

  template <class Function>
  std::invoke_result_t<Function, Connection&> with_connection(Function read) {
    const auto give_back = [this](Connection* connection) {
      const MutexLock lock(mutex_);
      idle_.emplace_back(connection);
    };
    const std::unique_ptr<Connection, decltype(give_back)> lease(take().release(), give_back);
    // While one statement is under way, the others see the same snapshot as it does.
    Rows snapshot = lease->query("SELECT 1 FROM sqlite_schema");
    snapshot.next();
    return read(*lease);
  }

 private:
  std::unique_ptr<Connection> take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Connection>(file_, Connection::Access::kRead);
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  const std::filesystem::path file_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ POOLD_GUARDED_BY(mutex_);
};

// Keys that no job has. A batch's keys ascend, so one look at the index usually answers for all.
struct KeyGap {
  std::string caller;
  std::string from;
  std::string until;  // Empty if there is no later key.

  [[nodiscard]] bool holds(const std::string& whose, std::string_view key) const {
    return !from.empty() && whose == caller && key >= from && (until.empty() || key < until);
  }
};

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::filesystem::path& file)
      : writer_(file, Connection::Access::kWrite), readers_(file) {
    sqlite::prepare_store(writer_);
    history_ = sqlite::read_history(writer_);
    if (Rows row = writer_.query("SELECT store_id FROM history"); row.next()) id_ = row.bytes(0);
    readers_.open_ahead(3);
  }

  Result<> commit(const Changes& changes) override {
    gap_ = {};
    Result<> committed = attempt([&] {
      writer_.execute("BEGIN IMMEDIATE");
      const History with_changes = sqlite::write_changes(writer_, changes, history_);
      writer_.execute("COMMIT");
      history_ = with_changes;
    });
    if (committed) return committed;
    const Result<> rolled_back = attempt([this] { writer_.roll_back(); });
    return rolled_back ? committed : rolled_back;
  }

  std::optional<std::uint64_t> find_key(const std::string& caller, std::string_view key) override {
    if (gap_.holds(caller, key)) return {};
    Rows next = writer_.query(
        "SELECT key, id FROM jobs WHERE caller = ? AND key >= ? ORDER BY key LIMIT 1", caller, key);
    const bool is_last = !next.next();
    if (!is_last && next.bytes(0) == key) return next.integer(1);
    gap_ = {.caller = caller,
            .from = std::string(key),
            .until = std::string(is_last ? "" : next.bytes(0))};
    return {};
  }

  [[nodiscard]] const History& history() const override { return history_; }

  std::vector<Finished> finished_after(std::uint64_t sequence, bool with_files,
                                       std::size_t count) override {
    return sqlite::finished_after(writer_, sequence, with_files, count);
  }

  [[nodiscard]] const std::string& id() const override { return id_; }

  std::uint64_t last_id() override { return readers_.with_connection(sqlite::last_id); }

  void for_each_unfinished(const std::function<void(StoredJob)>& visit) override {
    readers_.with_connection(
        [&](Connection& reader) { sqlite::for_each_unfinished(reader, visit); });
  }

  StoredJob load(std::uint64_t id, Detail detail) override {
    return readers_.with_connection(
        [&](Connection& reader) { return sqlite::load_job(reader, id, detail); });
  }

  SmallOutput small_output(std::uint64_t id, std::uint32_t attempt) override {
    return readers_.with_connection(
        [&](Connection& reader) { return sqlite::load_output(reader, id, attempt); });
  }

  std::uint64_t retried_as(std::uint64_t id) override {
    return readers_.with_connection([id](Connection& reader) {
      return reader.integer("SELECT retried_as FROM finished WHERE job = ?", id);
    });
  }

  v1::ListJobsResponse list(const v1::ListJobsRequest& request,
                            const std::string& caller) override {
    return readers_.with_connection(
        [&](Connection& reader) { return sqlite::list_jobs(reader, request, caller); });
  }

  std::map<std::string, PoolOverride> overrides() override {
    return readers_.with_connection([](Connection& reader) {
      std::map<std::string, PoolOverride> all;
      Rows rows = reader.query("SELECT pool, settings, file_settings, paused FROM pool_overrides");
      while (rows.next()) {
        all[std::string(rows.bytes(0))] = {
            .settings = sqlite::parse<v1::PoolSettings>(rows.bytes(1)),
            .file_settings = sqlite::parse<v1::PoolSettings>(rows.bytes(2)),
            .paused = rows.integer(3) != 0};
      }
      return all;
    });
  }

  std::vector<std::uint64_t> drained() override {
    return readers_.with_connection([](Connection& reader) {
      std::vector<std::uint64_t> ids;
      Rows rows = reader.query("SELECT job FROM last_drain ORDER BY position");
      while (rows.next()) ids.push_back(rows.integer(0));
      return ids;
    });
  }

  Tokens tokens() override {
    return readers_.with_connection([](Connection& reader) {
      Tokens all;
      Rows rows = reader.query("SELECT digest, token FROM tokens");
      while (rows.next()) all.emplace(rows.bytes(0), sqlite::parse<v1::Token>(rows.bytes(1)));
      return all;
    });
  }

 private:
  Connection writer_;  // Closed last, which folds the log into the database.
  Readers readers_;
  History history_;
  KeyGap gap_;
  std::string id_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file) {
  try {
    return std::make_unique<SqliteStore>(file);
  } catch (const Failure& failure) {
    throw Failure(
        make_error(failure.error().reason(),
                   fmt::format("cannot open {}: {}", printable(file.native()), failure.what())));
  }
}

}  // namespace poold
