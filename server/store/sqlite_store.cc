#include "server/store/sqlite_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/job_spec.h"
#include "base/limits.h"
#include "base/text.h"
#include "poold/mutex.h"
#include "server/store/sqlite.h"
#include "server/store/sqlite_schema.h"

namespace poold {
namespace {

using sqlite::Blob;
using sqlite::Connection;
using sqlite::Rows;

template <class Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "the store holds a damaged record"));
  }
  return message;
}

bool gave_up_key(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_DISCARDED || job.state() == v1::JOB_STATE_DRAINED;
}

std::shared_ptr<const Environment> load_environment(Connection& reader, std::string_view digest) {
  Rows rows = reader.query("SELECT block FROM environments WHERE digest = ?", Blob{digest});
  return rows.next() ? Environment::intern(std::string(rows.bytes(0))) : nullptr;
}

std::string load_input(Connection& reader, std::uint64_t id) {
  Rows rows = reader.query("SELECT stdin FROM inputs WHERE job = ?", id);
  return rows.next() ? std::string(rows.bytes(0)) : std::string();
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
    readers_.with_connection([&](Connection& reader) {
      Rows rows = reader.query(R"(
          SELECT record, caller, environment, stdin FROM jobs LEFT JOIN inputs ON job = id
          WHERE id IN (SELECT id FROM jobs WHERE state < ?) ORDER BY id)",
                               v1::JOB_STATE_SUCCEEDED);
      std::shared_ptr<const Environment> environment;
      while (rows.next()) {
        if (rows.bytes(2) != (environment ? environment->digest() : std::string_view())) {
          environment = load_environment(reader, rows.bytes(2));
        }
        visit({.record = parse<v1::Job>(rows.bytes(0)),
               .caller = std::string(rows.bytes(1)),
               .environment = environment,
               .input = std::string(rows.bytes(3))});
      }
    });
  }

  StoredJob load(std::uint64_t id, Detail detail) override {
    return readers_.with_connection([&](Connection& reader) {
      Rows rows = reader.query("SELECT record, caller, environment FROM jobs WHERE id = ?", id);
      if (!rows.next()) {
        throw Failure(
            make_error(v1::ERROR_REASON_JOB_NOT_FOUND, fmt::format("there is no job {}", id)));
      }
      StoredJob job;
      job.record = parse<v1::Job>(rows.bytes(0));
      job.caller = rows.bytes(1);
      if (detail >= Detail::kEnvironment) job.environment = load_environment(reader, rows.bytes(2));
      if (detail >= Detail::kEverything) job.input = load_input(reader, id);
      return job;
    });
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
    return readers_.with_connection([&](Connection& reader) { return list(reader, request); });
  }

  std::map<std::string, PoolOverride> overrides() override {
    return readers_.with_connection([](Connection& reader) {
      std::map<std::string, PoolOverride> all;
      Rows rows = reader.query("SELECT pool, settings, file_settings FROM pool_overrides");
      while (rows.next()) {
        all[std::string(rows.bytes(0))] = {.settings = parse<v1::PoolSettings>(rows.bytes(1)),
                                           .file_settings = parse<v1::PoolSettings>(rows.bytes(2))};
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
    for (const StoredJob* job : changes.updated) update(job->record);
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
      writer_.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", job->record.id(),
                      job->record.attempts(), Blob{output[0]}, Blob{output[1]});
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
    const v1::Job& record = job.record;
    writer_.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", record.id(), record.state(),
                    record.spec().pool(), job.caller,
                    gave_up_key(record) ? std::string_view() : record.spec().idempotency_key(),
                    Blob{job.environment ? job.environment->digest() : std::string_view()},
                    Blob{record.SerializeAsString()});
    if (!job.input.empty()) {
      writer_.execute("INSERT INTO inputs VALUES (?, ?)", record.id(), Blob{job.input});
    }
  }

  void update(const v1::Job& record) {
    writer_.execute("UPDATE jobs SET state = ?, record = ? WHERE id = ?", record.state(),
                    Blob{record.SerializeAsString()}, record.id());
    if (gave_up_key(record))
      writer_.execute("UPDATE jobs SET key = NULL WHERE id = ?", record.id());
  }

  // The newest matching ids, and one more if there is another page.
  static std::vector<std::uint64_t> matching_ids(Connection& reader,
                                                 const v1::ListJobsRequest& request,
                                                 std::size_t count) {
    constexpr std::uint64_t kNewest = std::numeric_limits<std::int64_t>::max();
    const std::uint64_t before =
        request.before_id() == 0 ? kNewest : std::min(request.before_id(), kNewest);
    std::vector<std::uint64_t> ids;
    const auto collect = [&ids](Rows rows) {
      while (rows.next()) ids.push_back(rows.integer(0));
    };
    if (request.states().empty()) {
      collect(reader.query(R"(SELECT id FROM jobs WHERE id < ?1 AND (?2 IS NULL OR pool = ?2)
                              ORDER BY id DESC LIMIT ?3)",
                           before, request.pool(), count + 1));
    }
    // The index has each state's jobs in order, but not those of several together.
    for (const int state : std::set(request.states().begin(), request.states().end())) {
      collect(reader.query(R"(SELECT id FROM jobs WHERE id < ?1 AND (?2 IS NULL OR pool = ?2)
                              AND state = ?4 ORDER BY id DESC LIMIT ?3)",
                           before, request.pool(), count + 1, state));
    }
    std::ranges::sort(ids, std::greater());
    return ids;
  }

  static v1::ListJobsResponse list(Connection& reader, const v1::ListJobsRequest& request) {
    const std::size_t count =
        request.page_size() == 0 ? limits::kJobsPerPage
                                 : std::min<std::size_t>(request.page_size(), limits::kJobsPerPage);
    // While one statement is under way, the others see the same snapshot as it does.
    Rows snapshot = reader.query("SELECT 1 FROM sqlite_schema");
    snapshot.next();

    v1::ListJobsResponse page;
    std::size_t bytes = 0;
    for (const std::uint64_t id : matching_ids(reader, request, count)) {
      if (std::cmp_equal(page.jobs_size(), count) || bytes >= limits::kMessageBytes) {
        page.set_next_before_id(page.jobs().rbegin()->id());
        break;
      }
      Rows row = reader.query("SELECT record FROM jobs WHERE id = ?", id);
      row.next();
      bytes += row.bytes(0).size();
      *page.add_jobs() = parse<v1::Job>(row.bytes(0));
    }
    return page;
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
