#include "server/store/sqlite/store.h"

#include <fmt/format.h>

#include "base/text.h"
#include "server/store/connection_pool.h"
#include "server/store/records.h"
#include "server/store/sqlite/connection.h"
#include "server/store/sqlite/queries.h"
#include "server/store/sqlite/schema.h"
#include "server/store/sqlite/writes.h"

namespace poold {
namespace {

using sqlite::Connection;
using sqlite::Rows;

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::filesystem::path& file)
      : writer_(file, Connection::Access::kWrite),
        readers_([file] { return std::make_unique<Connection>(file, Connection::Access::kRead); }) {
    sqlite::prepare_store(writer_);
    history_ = sqlite::read_history(writer_);
    if (Rows row = writer_.query("SELECT store_id FROM history"); row.next()) id_ = row.bytes(0);
    open_readers(3);
  }

  Result<> commit(const Changes& changes) override {
    keys_.forget();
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
    return keys_.find(caller, key, [&] {
      Rows next = writer_.query(
          "SELECT key, id FROM jobs WHERE caller = ? AND key >= ? ORDER BY key LIMIT 1", caller,
          key);
      return next.next() ? KeyFinder::Next(next.bytes(0), next.integer(1)) : KeyFinder::Next();
    });
  }

  [[nodiscard]] const History& history() const override { return history_; }

  std::vector<Finished> finished_after(std::uint64_t sequence, bool with_files,
                                       std::size_t count) override {
    return sqlite::finished_after(writer_, sequence, with_files, count);
  }

  [[nodiscard]] const std::string& id() const override { return id_; }

  std::uint64_t last_id() override { return read(sqlite::last_id); }

  void for_each_unfinished(const std::function<void(StoredJob)>& visit) override {
    read([&](Connection& reader) { sqlite::for_each_unfinished(reader, visit); });
  }

  StoredJob load(std::uint64_t id, Detail detail) override {
    return read([&](Connection& reader) { return sqlite::load_job(reader, id, detail); });
  }

  SmallOutput small_output(std::uint64_t id, std::uint32_t attempt) override {
    return read([&](Connection& reader) { return sqlite::load_output(reader, id, attempt); });
  }

  std::uint64_t retried_as(std::uint64_t id) override {
    return read([id](Connection& reader) {
      return reader.integer("SELECT retried_as FROM finished WHERE job = ?", id);
    });
  }

  v1::ListJobsResponse list(const v1::ListJobsRequest& request,
                            const std::string& caller) override {
    return read([&](Connection& reader) { return sqlite::list_jobs(reader, request, caller); });
  }

  Overrides overrides() override {
    return read([](Connection& reader) {
      Overrides all;
      Rows rows = reader.query("SELECT pool, settings, file_settings, paused FROM pool_overrides");
      while (rows.next()) {
        all[{"", std::string(rows.bytes(0))}] = {
            .settings = parse_record<v1::PoolSettings>(rows.bytes(1)),
            .file_settings = parse_record<v1::PoolSettings>(rows.bytes(2)),
            .paused = rows.integer(3) != 0};
      }
      return all;
    });
  }

  std::vector<std::uint64_t> drained() override {
    return read([](Connection& reader) {
      std::vector<std::uint64_t> ids;
      Rows rows = reader.query("SELECT job FROM last_drain ORDER BY position");
      while (rows.next()) ids.push_back(rows.integer(0));
      return ids;
    });
  }

  Tokens tokens() override {
    return read([](Connection& reader) {
      Tokens all;
      Rows rows = reader.query("SELECT digest, token FROM tokens");
      while (rows.next()) all.emplace(rows.bytes(0), parse_record<v1::Token>(rows.bytes(1)));
      return all;
    });
  }

 private:
  template <class Function>
  std::invoke_result_t<Function, Connection&> read(Function function) {
    return readers_.with_connection([&](Connection& reader) {
      // While one statement is under way, the others see the same snapshot as it does.
      Rows snapshot = reader.query("SELECT 1 FROM sqlite_schema");
      snapshot.next();
      return function(reader);
    });
  }

  // Later, there may be no descriptor to be had. A connection opens the log at its first read.
  void open_readers(int count) {
    if (count > 0) read([&](Connection&) { open_readers(count - 1); });
  }

  Connection writer_;  // Closed last, which folds the log into the database.
  ConnectionPool<Connection> readers_;
  History history_;
  KeyFinder keys_;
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
