#include "server/store/sqlite_store.h"

#include <fmt/format.h>

#include "base/job_spec.h"
#include "base/text.h"
#include "poold/mutex.h"
#include "server/store/sqlite.h"
#include "server/store/sqlite_queries.h"
#include "server/store/sqlite_schema.h"

namespace poold {
namespace {

using sqlite::Blob;
using sqlite::Connection;
using sqlite::Rows;

bool gave_up_key(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_DISCARDED || job.state() == v1::JOB_STATE_DRAINED;
}

// Connections for reading: one for each thread that is at it, so none waits for another.
class Readers {
 public:
  explicit Readers(std::filesystem::path file) : file_(std::move(file)) {}

  template <class Function>
  auto with_connection(Function read) {
    const auto give_back = [this](Connection* connection) {
      const MutexLock lock(mutex_);
      idle_.emplace_back(connection);
    };
    const std::unique_ptr<Connection, decltype(give_back)> lease(take().release(), give_back);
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

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::filesystem::path& file)
      : writer_(file, Connection::Access::kWrite), readers_(file) {
    sqlite::prepare_store(writer_);
  }

  Result<> commit(const Changes& changes) override {
    Result<> committed = attempt([&] {
      writer_.execute("BEGIN IMMEDIATE");
      write(changes);
      writer_.execute("COMMIT");
    });
    if (committed) return committed;
    const Result<> rolled_back = attempt([this] { writer_.roll_back(); });
    return rolled_back ? committed : rolled_back;
  }

  std::optional<std::uint64_t> find_key(const std::string& caller,
                                        const std::string& key) override {
    Rows rows = writer_.query("SELECT id FROM jobs WHERE caller = ? AND key = ?", caller, key);
    return rows.next() ? std::optional(rows.integer(0)) : std::nullopt;
  }

  std::uint64_t last_id() override {
    return readers_.with_connection([](Connection& reader) {
      return reader.integer("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'");
    });
  }

  void for_each_unfinished(const std::function<void(StoredJob)>& visit) override {
    readers_.with_connection(
        [&](Connection& reader) { sqlite::for_each_unfinished(reader, visit); });
  }

  StoredJob load(std::uint64_t id, Detail detail) override {
    return readers_.with_connection(
        [&](Connection& reader) { return sqlite::load_job(reader, id, detail); });
  }

  SmallOutput small_output(const v1::Job& job) override {
    return readers_.with_connection([&](Connection& reader) {
      Rows rows = reader.query("SELECT stdout, stderr FROM outputs WHERE job = ? AND attempt = ?",
                               job.id(), job.attempts());
      if (!rows.next()) return SmallOutput{};
      return SmallOutput{std::string(rows.bytes(0)), std::string(rows.bytes(1))};
    });
  }

  v1::ListJobsResponse list(const v1::ListJobsRequest& request) override {
    return readers_.with_connection(
        [&](Connection& reader) { return sqlite::list_jobs(reader, request); });
  }

  std::map<std::string, PoolOverride> overrides() override {
    return readers_.with_connection([](Connection& reader) {
      std::map<std::string, PoolOverride> all;
      Rows rows = reader.query("SELECT pool, settings, file_settings FROM pool_overrides");
      while (rows.next()) {
        all[std::string(rows.bytes(0))] = {
            .settings = sqlite::parse<v1::PoolSettings>(rows.bytes(1)),
            .file_settings = sqlite::parse<v1::PoolSettings>(rows.bytes(2))};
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

 private:
  void write(const Changes& changes) {
    for (const StoredJob* job : changes.updated) update(job->status);
    const Environment* saved = nullptr;
    for (const StoredJob* job : changes.added) {
      insert(*job);
      if (job->environment && job->environment.get() != saved) {
        saved = job->environment.get();
        writer_.execute("INSERT OR IGNORE INTO environments VALUES (?, ?)", Blob{saved->digest()},
                        Blob{saved->block()});
      }
    }
    for (const auto& [job, output] : changes.outputs) {
      writer_.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", job->status.id(),
                      job->status.attempts(), Blob{output[0]}, Blob{output[1]});
    }
    for (const auto& [pool, change] : changes.overrides) {
      writer_.execute("REPLACE INTO pool_overrides VALUES (?, ?, ?)", pool,
                      Blob{change.settings.SerializeAsString()},
                      Blob{change.file_settings.SerializeAsString()});
    }
    if (!changes.drained.empty()) writer_.execute("DELETE FROM last_drain");
    for (const std::uint64_t id : changes.drained) {
      writer_.execute("INSERT INTO last_drain (job) VALUES (?)", id);
    }
  }

  void insert(const StoredJob& job) {
    const std::uint64_t id = job.status.id();
    writer_.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?)", id, job.spec.pool(), job.caller,
                    gave_up_key(job.status) ? std::string_view() : job.spec.idempotency_key(),
                    Blob{job.environment ? job.environment->digest() : std::string_view()},
                    Blob{job.spec.SerializeAsString()});
    if (!job.input.empty())
      writer_.execute("INSERT INTO inputs VALUES (?, ?)", id, Blob{job.input});
    save_status(job.status);
  }

  void update(const v1::Job& status) {
    save_status(status);
    if (is_final(status.state()))
      writer_.execute("DELETE FROM unfinished WHERE job = ?", status.id());
    if (gave_up_key(status))
      writer_.execute("UPDATE jobs SET key = NULL WHERE id = ?", status.id());
  }

  void save_status(const v1::Job& status) {
    writer_.execute(is_final(status.state()) ? "INSERT INTO finished VALUES (?, ?, ?)"
                                             : "REPLACE INTO unfinished VALUES (?, ?, ?)",
                    status.id(), status.state(), Blob{status.SerializeAsString()});
  }

  Connection writer_;  // Closed last, which folds the log into the database.
  Readers readers_;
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
