#include "server/store/postgres/writes.h"

#include <algorithm>
#include <map>

#include "base/job_spec.h"
#include "server/store/records.h"

namespace poold::postgres {
namespace {

using Text = std::string_view;

Column column_of(const std::vector<std::uint64_t>& ids) {
  Column column;
  for (const std::uint64_t id : ids) column.add(id);
  return column;
}

// A commit whose answer was lost is tried again, without its new jobs and those that it changed.
// So all else must bear repeating.
class Transaction {
 public:
  Transaction(Connection& db, Totals totals) : db_(db), totals_(totals) {}

  Totals write(const Changes& changes) {
    history_.uptime = changes.uptime;
    for (const Changes::JobChange& change : changes.jobs) note(change);
    for (const auto& [name, block] : blocks_of(changes.jobs)) blocks_.add(name, block);
    save_jobs();
    for (const auto& [environment, users] : new_users_) add_users(*environment, users);
    save_output(changes);
    save_settings(changes);
    if (!changes.drained.empty()) {
      db_.queue("DELETE FROM last_drain");
      db_.queue("INSERT INTO last_drain SELECT * FROM unnest($1) WITH ORDINALITY",
                column_of(changes.drained));
    }
    if (!changes.expired_files.empty()) expire_files(column_of(changes.expired_files));
    if (!changes.expired.empty()) expire(column_of(changes.expired));
    return totals_;
  }

 private:
  void note(const Changes::JobChange& change) {
    const StoredJob& job = *change.job;
    const v1::Job& status = job.status;
    const std::string encoded = status.SerializeAsString();
    if (change.is_new) add(job);
    if (!is_final(status.state())) {
      (change.is_new ? unfinished_ : moved_).add(status.id(), status.state(), encoded);
      return;
    }
    if (!change.is_new) ended_.add(status.id());
    if (!change.is_new && gave_up_key(status)) without_key_.add(status.id());
    static const SmallOutput kNoOutput;
    const SmallOutput& output = change.output == nullptr ? kNoOutput : *change.output;
    const Finished row = count_finished(job, encoded.size(), output, history_);
    finished_.add(row.id, ++totals_.last_sequence, row.state, row.attempts, row.uptime.count(),
                  status.finish_time().seconds(), row.bytes, row.file_bytes, encoded, output[0],
                  output[1]);
  }

  void add(const StoredJob& job) {
    const std::uint64_t id = job.status.id();
    totals_.last_id = std::max(totals_.last_id, id);
    jobs_.add(id, job.pool_name(), job.caller, gave_up_key(job.status) ? Text() : job.key(),
              job.environment ? job.environment->digest() : Text(), job.encoded_spec, job.input);
    if (job.environment) ++new_users_[job.environment.get()];
    for (const std::string& label : labels_of(job)) labels_.add(id, label);
    if (const std::uint64_t original = job.status.retry_of(); original != 0) {
      taken_keys_.add(job.caller, job.key());
      // One that never ran leaves its original to be retried again.
      if (!gave_up_key(job.status)) retried_.add(original, id);
    }
  }

  void save_jobs() {
    db_.queue("UPDATE jobs SET key = NULL WHERE id = ANY($1)", without_key_);
    db_.queue(R"(UPDATE jobs SET key = NULL WHERE id = ANY(ARRAY(
                   SELECT (SELECT id FROM jobs WHERE caller = whose AND key = which)
                   FROM unnest($1, $2) AS taken (whose, which))))",
              taken_keys_);
    db_.queue(
        R"(UPDATE finished SET retried_as = retry FROM unnest($1, $2) AS made (original, retry)
                 WHERE job BETWEEN original AND original)",
        retried_);
    db_.queue("INSERT INTO jobs SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7)", jobs_);
    db_.queue("INSERT INTO labels SELECT * FROM unnest($1, $2)", labels_);
    db_.queue("INSERT INTO blocks SELECT * FROM unnest($1, $2) ON CONFLICT DO NOTHING", blocks_);
    db_.queue("INSERT INTO unfinished SELECT * FROM unnest($1, $2, $3)", unfinished_);
    db_.queue(R"(UPDATE unfinished SET state = now.state, status = now.status
                 FROM unnest($1, $2, $3) AS now (id, state, status) WHERE job BETWEEN id AND id)",
              moved_);
    db_.queue("DELETE FROM unfinished WHERE job = ANY($1)", ended_);
    db_.queue(
        "INSERT INTO finished SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        finished_);
  }

  void add_users(const Environment& environment, std::uint64_t users) {
    if (db_.integer("UPDATE environments SET users = users + $2 WHERE digest = $1 RETURNING users",
                    environment.digest(), users) > 0) {
      return;
    }
    db_.queue("INSERT INTO environments VALUES ($1, $2, $3)", environment.digest(), users,
              environment.block());
    history_.bytes += environment.block().size();
  }

  void save_output(const Changes& changes) {
    for (const auto& [id, attempt, output] : changes.earlier_outputs) {
      db_.queue("INSERT INTO earlier_outputs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", id,
                attempt, output[0], output[1]);
    }
    for (const auto& [id, attempt, stream, offset, data] : changes.output_pieces) {
      db_.queue("INSERT INTO output_pieces VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", id,
                attempt, stream, offset + data.size(), data);
    }
  }

  void save_settings(const Changes& changes) {
    for (const auto& [place, change] : changes.overrides) {
      db_.queue(R"(INSERT INTO pool_overrides VALUES (coalesce($1, ''), $2, $3, $4, $5)
                   ON CONFLICT (node, pool) DO UPDATE SET settings = $3, file_settings = $4, paused = $5)",
                place.first, place.second, change.settings.SerializeAsString(),
                change.file_settings.SerializeAsString(), change.paused ? 1U : 0U);
    }
    for (const auto& [digest, token] : changes.new_tokens) {
      db_.queue("INSERT INTO tokens VALUES ($1, $2) ON CONFLICT DO NOTHING", digest,
                token.SerializeAsString());
    }
    for (const std::string& digest : changes.revoked_tokens)
      db_.queue("DELETE FROM tokens WHERE digest = $1", digest);
  }

  void drop_bulky_output(const Column& ids) {
    db_.queue("DELETE FROM earlier_outputs WHERE job = ANY($1)", ids);
    db_.queue("DELETE FROM output_pieces WHERE job = ANY($1)", ids);
  }

  void expire_files(const Column& ids) {
    drop_bulky_output(ids);
    history_.bytes -= db_.integer(
        "SELECT sum(file_bytes)::int8 FROM finished WHERE job = ANY($1) AND state != $2", ids,
        v1::JOB_STATE_DRAINED);
    db_.queue("UPDATE finished SET file_bytes = 0 WHERE job = ANY($1)", ids);
  }

  void expire(const Column& ids) {
    drop_bulky_output(ids);
    db_.queue("DELETE FROM labels WHERE job = ANY($1)", ids);
    db_.queue("DELETE FROM last_drain WHERE job = ANY($1)", ids);
    db_.queue(R"(WITH gone AS (DELETE FROM jobs WHERE id = ANY($1) RETURNING environment)
                 UPDATE environments SET users = users - leaving
                 FROM (SELECT environment, count(*) AS leaving FROM gone GROUP BY 1) AS counted
                 WHERE digest = environment)",
              ids);
    db_.queue(R"(DELETE FROM blocks WHERE block = ANY(ARRAY(SELECT id / 1024 FROM unnest($1) AS id))
                   AND (SELECT min(id) FROM jobs WHERE id >= block * 1024) / 1024 IS DISTINCT FROM block)",
              ids);
    Rows gone = db_.query(R"(
        WITH gone AS (DELETE FROM finished WHERE job = ANY($1)
                      RETURNING job, state, finish_seconds, bytes + file_bytes AS bytes),
             unused AS (DELETE FROM environments WHERE users = 0 RETURNING length(block) AS bytes)
        SELECT count(*) FILTER (WHERE state != $2), (sum(bytes) FILTER (WHERE state != $2))::int8,
               (SELECT sum(bytes) FROM unused), max(finish_seconds), max(job) FROM gone)",
                          ids, v1::JOB_STATE_DRAINED);
    gone.next();
    history_.jobs -= gone.integer(0);
    history_.bytes -= gone.integer(1) + gone.integer(2);
    history_.expired_until =
        std::max(history_.expired_until, static_cast<std::int64_t>(gone.integer(3)));
    history_.highest_expired_id = std::max(history_.highest_expired_id, gone.integer(4));
  }

  Connection& db_;
  Totals totals_;
  History& history_ = totals_.history;
  std::map<const Environment*, std::uint64_t> new_users_;

  Table<7> jobs_;
  Table<2> labels_;
  Table<2> blocks_;
  Table<3> unfinished_;
  Table<3> moved_;
  Table<1> ended_;
  Table<11> finished_;
  Table<1> without_key_;
  Table<2> taken_keys_;
  Table<2> retried_;
};

}  // namespace

Totals write_changes(Connection& db, const Changes& changes, Totals totals) {
  return Transaction(db, totals).write(changes);
}

}  // namespace poold::postgres
