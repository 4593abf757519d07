#include "server/store/postgres/schema.h"

#include <fmt/core.h>

#include "server/store/records.h"

namespace poold::postgres {
namespace {

// Element N takes a store from format N to N + 1. Never edit one that has been released.
constexpr std::array kMigrations{
    R"(
    CREATE SCHEMA IF NOT EXISTS poold;
    CREATE TABLE about (store_id text NOT NULL, format int8 NOT NULL);
    INSERT INTO about VALUES (replace(gen_random_uuid()::text, '-', ''), 0);

    -- What does not change. `spec` is a poold.v1.JobSpec.
    CREATE TABLE jobs (
      id int8 PRIMARY KEY,
      pool bytea NOT NULL,
      caller bytea NOT NULL,
      key bytea,
      environment bytea,
      spec bytea NOT NULL,
      input bytea);
    CREATE UNIQUE INDEX jobs_by_key ON jobs (caller, key) WHERE key IS NOT NULL;

    -- Each job is in one of these two. `status` is a poold.v1.Job without its spec.
    CREATE TABLE unfinished (job int8 PRIMARY KEY, state int8 NOT NULL, status bytea NOT NULL)
      WITH (fillfactor = 40, vacuum_truncate = false);
    CREATE TABLE finished (
      job int8 PRIMARY KEY,
      sequence int8 NOT NULL UNIQUE,
      state int8 NOT NULL,
      attempts int8 NOT NULL,
      uptime int8 NOT NULL,
      finish_seconds int8 NOT NULL,
      bytes int8 NOT NULL,
      file_bytes int8 NOT NULL,
      status bytea NOT NULL,
      stdout bytea,
      stderr bytea,
      retried_as int8);
    CREATE INDEX unsuccessful ON finished (state, job) WHERE state != 4;
    CREATE INDEX with_files ON finished (sequence) WHERE file_bytes > 0;

    -- `label` is NAME=VALUE.
    CREATE TABLE labels (job int8, label bytea, PRIMARY KEY (job, label));
    CREATE INDEX by_label ON labels (label, job);

    -- See kIdsPerBlock.
    CREATE TABLE blocks (name bytea, block int8, PRIMARY KEY (name, block));
    CREATE INDEX by_block ON blocks (block);

    -- `users` counts the jobs that have it.
    CREATE TABLE environments (digest bytea PRIMARY KEY, users int8 NOT NULL, block bytea NOT NULL);
    CREATE INDEX unused_environments ON environments (digest) WHERE users = 0;

    CREATE TABLE earlier_outputs (
      job int8, attempt int8, stdout bytea, stderr bytea, PRIMARY KEY (job, attempt));
    -- `finish` is the offset of the byte after `data`.
    CREATE TABLE output_pieces (
      job int8, attempt int8, stream int8, finish int8, data bytea NOT NULL,
      PRIMARY KEY (job, attempt, stream, finish));

    -- The last few commits, and the totals after each. `entry` is a poold.shared.JournalEntry, and
    -- `stamp` is random.
    CREATE TABLE journal (
      version int8 PRIMARY KEY,
      stamp int8 NOT NULL,
      last_id int8 NOT NULL,
      last_sequence int8 NOT NULL,
      jobs int8 NOT NULL,
      bytes int8 NOT NULL,
      uptime int8 NOT NULL,
      expired_until int8 NOT NULL,
      highest_expired_id int8 NOT NULL,
      entry bytea) WITH (vacuum_truncate = false, toast.vacuum_truncate = false);
    INSERT INTO journal VALUES (1, 0, 0, 0, 0, 0, 0, 0, 0);

    -- To compress these would take longer than all else that a turn does.
    ALTER TABLE jobs ALTER input SET STORAGE EXTERNAL;
    ALTER TABLE finished ALTER stdout SET STORAGE EXTERNAL, ALTER stderr SET STORAGE EXTERNAL;
    ALTER TABLE output_pieces ALTER data SET STORAGE EXTERNAL;
    ALTER TABLE journal ALTER entry SET STORAGE EXTERNAL;

    -- `home` names a state directory in one boot of a machine, and `run` one process in it.
    -- `report` is a poold.shared.Report.
    CREATE TABLE nodes (
      name bytea PRIMARY KEY,
      home bytea NOT NULL,
      run bytea NOT NULL,
      expires timestamptz NOT NULL,
      report bytea);

    -- Both settings are poold.v1.PoolSettings.
    CREATE TABLE pool_overrides (
      node bytea, pool bytea, settings bytea, file_settings bytea, paused int8 NOT NULL,
      PRIMARY KEY (node, pool));
    CREATE TABLE last_drain (job int8 PRIMARY KEY, position int8 NOT NULL);
    -- `token` is a poold.v1.Token.
    CREATE TABLE tokens (digest bytea PRIMARY KEY, token bytea NOT NULL);
    )"};

// 0 for a database that has no store yet. A running node's turns are not waited for.
std::uint64_t format_of(Connection& db) {
  const bool exists =
      db.integer(
          "SELECT count(*) FROM pg_tables WHERE schemaname = 'poold' AND tablename = 'about'") == 1;
  const std::uint64_t format = exists ? db.integer("SELECT format FROM about") : 0;
  require_known_format(format, kMigrations.size());
  return format;
}

}  // namespace

std::string prepare_store(Connection& db) {
  if (format_of(db) < kMigrations.size()) {
    db.queue("BEGIN");
    db.queue("SELECT pg_advisory_xact_lock($1)", kTurnLock);
    for (std::uint64_t from = format_of(db); from < kMigrations.size(); ++from) {
      db.queue_once(fmt::format("DO $$ BEGIN {} UPDATE about SET format = {}; END $$",
                                kMigrations[from], from + 1));
    }
    db.query("COMMIT");
  }
  Rows about = db.query("SELECT store_id FROM about");
  return about.next() ? std::string(about.bytes(0)) : std::string();
}

}  // namespace poold::postgres
