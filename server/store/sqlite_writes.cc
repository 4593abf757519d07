#include "server/store/sqlite_writes.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/job_spec.h"

namespace poold::sqlite {
namespace {

// What a job's rows and index entries take besides their content.
constexpr std::uint64_t kBytesPerJob = 128;

bool gave_up_key(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_DISCARDED || job.state() == v1::JOB_STATE_DRAINED;
}

class Transaction {
 public:
  Transaction(Connection& writer, History history) : db_(writer), history_(history) {}

  History write(const Changes& changes) {
    history_.uptime = changes.uptime;
    for (const Changes::JobChange& change : changes.jobs) save(change);
    for (const auto& [environment, users] : new_users_) add_users(*environment, users);
    for (const auto& [pool, change] : changes.overrides) {
      db_.execute("REPLACE INTO pool_overrides VALUES (?, ?, ?)", pool,
                  Blob{change.settings.SerializeAsString()},
                  Blob{change.file_settings.SerializeAsString()});
    }
    if (!changes.drained.empty()) db_.execute("DELETE FROM last_drain");
    for (std::size_t position = 0; position < changes.drained.size(); ++position) {
      db_.execute("INSERT INTO last_drain VALUES (?, ?)", changes.drained[position], position);
    }

    for (const Finished& job : changes.expired_files) {
      db_.execute("UPDATE finished SET file_bytes = 0 WHERE sequence = ?", job.sequence);
      history_.bytes -= job.file_bytes;
    }
    for (const Finished& job : changes.expired) expire(job);
    for (const auto& [digest, users] : lost_users_) remove_users(digest, users);
    if (changes.saves_uptime || !changes.expired.empty()) {
      db_.execute("UPDATE history SET uptime = ?, expired_until = ?", history_.uptime.count(),
                  history_.expired_until);
    }
    return history_;
  }

 private:
  void save(const Changes::JobChange& change) {
    const StoredJob& job = *change.job;
    const std::uint64_t id = job.status.id();
    if (change.is_new) insert(job);
    if (!is_final(job.status.state())) {
      db_.execute("REPLACE INTO unfinished VALUES (?, ?, ?)", id, job.status.state(),
                  Blob{job.status.SerializeAsString()});
      return;
    }
    if (!change.is_new) db_.execute("DELETE FROM unfinished WHERE job = ?", id);
    if (gave_up_key(job.status)) db_.execute("UPDATE jobs SET key = NULL WHERE id = ?", id);
    finish(job, change.output);
  }

  void insert(const StoredJob& job) {
    const std::uint64_t id = job.status.id();
    db_.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?)", id, job.pool_name, job.caller,
                job.key, Blob{job.environment ? job.environment->digest() : std::string_view()},
                Blob{job.encoded_spec});
    if (!job.input.empty()) db_.execute("INSERT INTO inputs VALUES (?, ?)", id, Blob{job.input});
    if (job.environment) ++new_users_[job.environment.get()];
  }

  void finish(const StoredJob& job, const SmallOutput& output) {
    const v1::Job& status = job.status;
    const std::uint64_t small_bytes = output[0].size() + output[1].size();
    if (small_bytes > 0) {
      db_.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", status.id(), status.attempts(),
                  Blob{output[0]}, Blob{output[1]});
    }
    const std::string encoded = status.SerializeAsString();
    const std::uint64_t bytes = kBytesPerJob + encoded.size() + job.encoded_spec.size() +
                                2 * job.key.size() + job.input.size() + small_bytes;
    const std::uint64_t file_bytes = status.stdout_bytes() + status.stderr_bytes() - small_bytes;
    db_.execute("INSERT INTO finished VALUES (NULL, ?, ?, ?, ?, ?, ?)", status.id(), status.state(),
                history_.uptime.count(), bytes, file_bytes, Blob{encoded});
    if (status.state() == v1::JOB_STATE_DRAINED) return;
    ++history_.jobs;
    history_.bytes += bytes + file_bytes;
  }

  void expire(const Finished& job) {
    const std::uint64_t id = job.status.id();
    if (Rows row = db_.query("SELECT environment FROM jobs WHERE id = ?", id); row.next()) {
      ++lost_users_[std::string(row.bytes(0))];
    }
    db_.execute("DELETE FROM finished WHERE sequence = ?", job.sequence);
    for (const char* const statement :
         {"DELETE FROM jobs WHERE id = ?", "DELETE FROM inputs WHERE job = ?",
          "DELETE FROM outputs WHERE job = ?", "DELETE FROM last_drain WHERE job = ?"}) {
      db_.execute(statement, id);
    }
    history_.expired_until =
        std::max<std::int64_t>(history_.expired_until, job.status.finish_time().seconds());
    if (!job.counts()) return;
    --history_.jobs;
    history_.bytes -= job.bytes + job.file_bytes;
  }

  void add_users(const Environment& environment, std::uint64_t users) {
    const Blob digest{environment.digest()};
    if (db_.integer("UPDATE environments SET users = users + ? WHERE digest = ? RETURNING 1", users,
                    digest) == 1)
      return;
    db_.execute("INSERT INTO environments VALUES (?, ?, ?)", digest, users,
                Blob{environment.block()});
    history_.bytes += environment.block().size();
  }

  void remove_users(const std::string& digest, std::uint64_t users) {
    db_.execute("UPDATE environments SET users = users - ? WHERE digest = ?", users, Blob{digest});
    history_.bytes -= db_.integer(
        "DELETE FROM environments WHERE digest = ? AND users = 0 RETURNING length(block)",
        Blob{digest});
  }

  Connection& db_;
  History history_;
  std::map<const Environment*, std::uint64_t> new_users_;
  std::map<std::string, std::uint64_t> lost_users_;
};

}  // namespace

History read_history(Connection& writer) {
  Rows row = writer.query(R"(
      SELECT count(*),
             coalesce(sum(bytes + file_bytes), 0) +
                 (SELECT coalesce(sum(length(block)), 0) FROM environments),
             max((SELECT uptime FROM history),
                 coalesce((SELECT uptime FROM finished ORDER BY sequence DESC LIMIT 1), 0)),
             (SELECT expired_until FROM history)
      FROM finished WHERE state != ?)",
                          v1::JOB_STATE_DRAINED);
  row.next();
  return {.jobs = row.integer(0),
          .bytes = row.integer(1),
          .uptime = Duration(row.integer(2)),
          .expired_until = static_cast<std::int64_t>(row.integer(3))};
}

History write_changes(Connection& writer, const Changes& changes, History history) {
  return Transaction(writer, history).write(changes);
}

}  // namespace poold::sqlite
