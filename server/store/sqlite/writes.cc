#include "server/store/sqlite/writes.h"

#include <algorithm>
#include <deque>
#include <map>
#include <string>

#include "base/job_spec.h"
#include "base/ranges.h"
#include "server/store/records.h"

namespace poold::sqlite {
namespace {

// An input or an output of up to this size is kept in its job's row.
constexpr std::size_t kShortBytes = 256;

using Number = std::uint64_t;
using Text = std::string_view;

// Runs each statement with the first and last of every run of consecutive numbers.
void for_ranges(Connection& db, std::vector<Number> numbers,
                std::initializer_list<const char*> statements) {
  for_each_range(std::move(numbers), [&](Number first, Number last) {
    for (const char* const statement : statements) db.execute(statement, first, last);
  });
}

class Transaction {
 public:
  Transaction(Connection& writer, History history) : db_(writer), history_(history) {}

  History write(const Changes& changes) {
    history_.uptime = changes.uptime;
    save(changes.jobs);
    for (const auto& [id, attempt, output] : changes.earlier_outputs)
      save_output(id, attempt, output);
    save_settings(changes);
    if (!changes.drained.empty()) db_.execute("DELETE FROM last_drain");
    for (std::size_t position = 0; position < changes.drained.size(); ++position) {
      db_.execute("INSERT INTO last_drain VALUES (?, ?)", changes.drained[position], position);
    }

    for (const Number id : changes.expired_files) expire_files(id);
    if (!changes.expired.empty()) expire(changes.expired);
    // That is a page more to write. Where jobs have only finished, a start can count them instead.
    constexpr std::size_t kMany = 100;
    if (changes.saves_uptime || !changes.expired.empty() || !changes.expired_files.empty() ||
        has_new_environment_ || changes.jobs.size() >= kMany) {
      save_history();
    }
    return history_;
  }

 private:
  void save_history() {
    db_.execute(
        R"(UPDATE history SET uptime = ?, expired_until = ?, highest_expired_id = ?, jobs = ?,
                     bytes = ?, counted_until = (SELECT coalesce(max(sequence), 0) FROM finished))",
        history_.uptime.count(), history_.expired_until, history_.highest_expired_id, history_.jobs,
        history_.bytes);
  }

  void save(const std::vector<Changes::JobChange>& changes) {
    std::vector<Number> no_longer_unfinished;
    std::vector<Number> without_key;
    for (const auto& [job, is_new, output] : changes) {
      const v1::Job& status = job->status;
      const Blob encoded{encoded_.emplace_back(status.SerializeAsString())};
      if (is_new) add(*job);
      if (!is_final(status.state())) {
        unfinished_.emplace_back(status.id(), status.state(), encoded);
        continue;
      }
      if (!is_new) no_longer_unfinished.push_back(status.id());
      if (!is_new && gave_up_key(status)) without_key.push_back(status.id());
      static const SmallOutput kNoOutput;
      finish(*job, encoded, output == nullptr ? kNoOutput : *output);
    }
    for_ranges(db_, std::move(no_longer_unfinished),
               {"DELETE FROM unfinished WHERE job BETWEEN ? AND ?"});
    for_ranges(db_, std::move(without_key),
               {"UPDATE jobs SET key = NULL WHERE id BETWEEN ? AND ?"});
    // With OR FAIL, SQLite keeps no journal for undoing one statement. Any failure undoes them all.
    db_.insert("INSERT OR FAIL INTO jobs (id, pool, caller, key, environment, spec, input) VALUES",
               jobs_);
    db_.insert("REPLACE INTO unfinished VALUES", unfinished_);
    db_.insert(
        "INSERT OR FAIL INTO finished (job, state, uptime, bytes, file_bytes, status, stdout) "
        "VALUES",
        finished_);
    db_.insert("INSERT OR FAIL INTO labels VALUES", labels_);
    db_.insert("INSERT OR IGNORE INTO blocks VALUES", blocks_of(changes));
    for (const auto& [environment, users] : new_users_) add_users(*environment, users);
  }

  void add(const StoredJob& job) {
    const Number id = job.status.id();
    const bool is_short = job.input.size() <= kShortBytes;
    jobs_.emplace_back(id, job.pool_name(), job.caller,
                       gave_up_key(job.status) ? Text() : job.key(),
                       Blob{job.environment ? job.environment->digest() : Text()},
                       Blob{job.encoded_spec}, Blob{is_short ? job.input : Text()});
    if (!is_short) db_.execute("INSERT INTO inputs VALUES (?, ?)", id, Blob{job.input});
    if (job.environment) ++new_users_[job.environment.get()];
    for (std::string& label : labels_of(job))
      labels_.emplace_back(id, encoded_.emplace_back(std::move(label)));
    if (const Number original = job.status.retry_of(); original != 0) {
      db_.execute("UPDATE jobs SET key = NULL WHERE caller = ? AND key = ? AND id < ?", job.caller,
                  job.key(), id);
      // One that never ran leaves its original to be retried again.
      if (!gave_up_key(job.status))
        db_.execute("UPDATE finished SET retried_as = ? WHERE job = ?", id, original);
    }
  }

  void save_output(Number id, std::uint32_t attempt, const SmallOutput& output) {
    db_.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", id, attempt, Blob{output[0]},
                Blob{output[1]});
  }

  void finish(const StoredJob& job, Blob encoded, const SmallOutput& output) {
    const v1::Job& status = job.status;
    const bool is_short = output[0].size() <= kShortBytes && output[1].empty();
    // The row's own would also be taken for that of any earlier attempt that has none.
    const bool is_in_row = is_short && status.earlier_attempts().empty();
    if (!is_in_row && !(output[0].empty() && output[1].empty()))
      save_output(status.id(), status.attempts(), output);
    const Finished row = count_finished(job, encoded.bytes.size(), output, history_);
    finished_.emplace_back(row.id, row.state, row.uptime.count(), row.bytes, row.file_bytes,
                           encoded, Blob{is_in_row ? output[0] : Text()});
  }

  void save_settings(const Changes& changes) {
    for (const auto& [place, change] : changes.overrides) {
      db_.execute("REPLACE INTO pool_overrides VALUES (?, ?, ?, ?)", place.second,
                  Blob{change.settings.SerializeAsString()},
                  Blob{change.file_settings.SerializeAsString()}, change.paused ? 1 : 0);
    }
    for (const auto& [digest, token] : changes.new_tokens) {
      db_.execute("INSERT INTO tokens VALUES (?, ?)", Blob{digest},
                  Blob{token.SerializeAsString()});
    }
    for (const std::string& digest : changes.revoked_tokens) {
      db_.execute("DELETE FROM tokens WHERE digest = ?", Blob{digest});
    }
  }

  void expire_files(Number id) {
    Rows job = db_.query("SELECT file_bytes, status FROM finished WHERE job = ? AND state != ?", id,
                         v1::JOB_STATE_DRAINED);
    if (!job.next()) return;
    history_.bytes -= job.integer(0);
    db_.execute("DELETE FROM outputs WHERE job = ? AND attempt <= ?", id,
                parse_record<v1::Job>(job.bytes(1)).earlier_attempts_size());
    db_.execute("UPDATE finished SET file_bytes = 0 WHERE job = ?", id);
  }

  void uncount(Number first, Number last) {
    // SQLite takes `status` from the row that has the maximum.
    Rows gone = db_.query(
        R"(SELECT max(sequence), status, sum(state != ?3), sum((state != ?3) * (bytes + file_bytes))
                               FROM finished WHERE job BETWEEN ?1 AND ?2)",
        first, last, v1::JOB_STATE_DRAINED);
    gone.next();
    history_.expired_until = std::max<std::int64_t>(
        history_.expired_until, parse_record<v1::Job>(gone.bytes(1)).finish_time().seconds());
    history_.highest_expired_id = std::max(history_.highest_expired_id, last);
    history_.jobs -= gone.integer(2);
    history_.bytes -= gone.integer(3);
  }

  void expire(const std::vector<Number>& ids) {
    for_each_range(ids, [this](Number first, Number last) { uncount(first, last); });
    for_ranges(db_, ids,
               {R"(UPDATE environments SET users = users - leaving
                     FROM (SELECT environment, count(*) AS leaving FROM jobs
                             WHERE id BETWEEN ? AND ? AND environment IS NOT NULL
                               AND EXISTS (SELECT 1 FROM environments) GROUP BY 1)
                     WHERE digest = environment)",
                "DELETE FROM jobs WHERE id BETWEEN ? AND ?",
                "DELETE FROM finished WHERE job BETWEEN ? AND ?",
                "DELETE FROM labels WHERE job BETWEEN ? AND ?",
                "DELETE FROM inputs WHERE job BETWEEN ? AND ?",
                "DELETE FROM outputs WHERE job BETWEEN ? AND ?",
                "DELETE FROM last_drain WHERE job BETWEEN ? AND ?",
                R"(DELETE FROM blocks WHERE block BETWEEN ? / 1024 AND ? / 1024 AND NOT EXISTS
                     (SELECT 1 FROM jobs WHERE id BETWEEN block * 1024 AND block * 1024 + 1023))"});
    for (Rows unused =
             db_.query("DELETE FROM environments WHERE users = 0 RETURNING length(block)");
         unused.next();) {
      history_.bytes -= unused.integer(0);
    }
  }

  void add_users(const Environment& environment, std::uint64_t users) {
    const Blob digest{environment.digest()};
    if (db_.integer("UPDATE environments SET users = users + ? WHERE digest = ? RETURNING 1", users,
                    digest) == 1)
      return;
    db_.execute("INSERT INTO environments VALUES (?, ?, ?)", digest, users,
                Blob{environment.block()});
    history_.bytes += environment.block().size();
    has_new_environment_ = true;
  }

  Connection& db_;
  History history_;
  std::map<const Environment*, std::uint64_t> new_users_;
  bool has_new_environment_ = false;

  // Rows that have yet to be inserted, and what they refer to.
  std::deque<std::string> encoded_;
  std::vector<std::tuple<Number, Text, Text, Text, Blob, Blob, Blob>> jobs_;
  std::vector<std::tuple<Number, Text>> labels_;
  std::vector<std::tuple<Number, Number, Blob>> unfinished_;
  std::vector<std::tuple<Number, Number, Number, Number, Number, Blob, Blob>> finished_;
};

}  // namespace

History read_history(Connection& writer) {
  Rows row = writer.query(R"(
      SELECT count(*) + (SELECT jobs FROM history),
             coalesce(sum(bytes + file_bytes), 0) + (SELECT bytes FROM history),
             max((SELECT uptime FROM history),
                 coalesce((SELECT uptime FROM finished ORDER BY sequence DESC LIMIT 1), 0)),
             (SELECT expired_until FROM history), (SELECT highest_expired_id FROM history)
      FROM finished WHERE sequence > (SELECT counted_until FROM history) AND state != ?)",
                          v1::JOB_STATE_DRAINED);
  row.next();
  return {.jobs = row.integer(0),
          .bytes = row.integer(1),
          .uptime = Duration(row.integer(2)),
          .expired_until = static_cast<std::int64_t>(row.integer(3)),
          .highest_expired_id = row.integer(4)};
}

History write_changes(Connection& writer, const Changes& changes, History history) {
  return Transaction(writer, history).write(changes);
}

}  // namespace poold::sqlite
