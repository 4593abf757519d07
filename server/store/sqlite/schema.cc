#include "server/store/sqlite/schema.h"

#include <fmt/core.h>

#include <array>

#include "base/limits.h"
#include "base/result.h"
#include "base/text.h"
#include "server/store/records.h"

namespace poold::sqlite {
namespace {

constexpr std::uint64_t kApplicationId = 0x706F6F6C;  // "pool"

// Element N takes a store from version N to N + 1. Never edit one that has been released.
constexpr std::array kMigrations{
    R"(
    -- What does not change. `spec` is a poold.v1.JobSpec.
    CREATE TABLE jobs (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      pool TEXT NOT NULL,
      caller TEXT NOT NULL,
      key TEXT,
      environment BLOB,
      spec BLOB NOT NULL);
    CREATE UNIQUE INDEX jobs_by_key ON jobs (caller, key) WHERE key IS NOT NULL;

    -- Each job is in one of these two. `status` is a poold.v1.Job without its spec. With small rows
    -- and few indexes, a commit that ends one job and starts the next writes three pages.
    CREATE TABLE unfinished (job INTEGER PRIMARY KEY, state INTEGER NOT NULL, status BLOB NOT NULL);
    CREATE TABLE finished (
      sequence INTEGER PRIMARY KEY,
      job INTEGER NOT NULL UNIQUE,
      state INTEGER NOT NULL,
      uptime INTEGER NOT NULL,
      bytes INTEGER NOT NULL,
      file_bytes INTEGER NOT NULL,
      status BLOB NOT NULL);
    CREATE INDEX unsuccessful ON finished (state, job) WHERE state != 4;
    CREATE INDEX with_files ON finished (sequence) WHERE file_bytes > 0;

    CREATE TABLE history (
      store_id TEXT NOT NULL,
      uptime INTEGER NOT NULL,
      expired_until INTEGER NOT NULL);
    INSERT INTO history VALUES (lower(hex(randomblob(16))), 0, 0);

    -- `users` counts the jobs that have it.
    CREATE TABLE environments (digest BLOB PRIMARY KEY, users INTEGER NOT NULL, block BLOB NOT NULL);
    CREATE TABLE inputs (job INTEGER PRIMARY KEY, stdin BLOB NOT NULL);
    CREATE TABLE outputs (
      job INTEGER NOT NULL,
      attempt INTEGER NOT NULL,
      stdout BLOB,
      stderr BLOB,
      PRIMARY KEY (job, attempt));

    -- Both are poold.v1.PoolSettings.
    CREATE TABLE pool_overrides (pool TEXT PRIMARY KEY, settings BLOB, file_settings BLOB);
    CREATE TABLE last_drain (job INTEGER PRIMARY KEY, position INTEGER NOT NULL);
    )",
    R"(
    -- A short stdin or payload, and a short stdout or result, need no row of their own.
    ALTER TABLE jobs ADD COLUMN input BLOB;
    ALTER TABLE finished ADD COLUMN stdout BLOB;

    ALTER TABLE history ADD COLUMN highest_expired_id INTEGER NOT NULL DEFAULT 0;
    UPDATE history SET highest_expired_id =
      coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'jobs'), 0) WHERE expired_until > 0;

    CREATE INDEX unused_environments ON environments (users) WHERE users = 0;

    ALTER TABLE finished ADD COLUMN retried_as INTEGER;
    ALTER TABLE pool_overrides ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;

    -- `label` is NAME=VALUE.
    CREATE TABLE labels (job INTEGER, label TEXT, PRIMARY KEY (job, label)) WITHOUT ROWID;
    CREATE INDEX by_label ON labels (label, job);

    -- `token` is a poold.v1.Token.
    CREATE TABLE tokens (digest BLOB PRIMARY KEY, token BLOB NOT NULL);
    )",
    R"(
    -- See kIdsPerBlock.
    CREATE TABLE blocks (name TEXT, block INTEGER, PRIMARY KEY (name, block)) WITHOUT ROWID;
    CREATE INDEX by_block ON blocks (block);
    INSERT INTO blocks SELECT pool, id / 1024 FROM jobs UNION SELECT caller, id / 1024 FROM jobs;

    -- History::jobs and History::bytes, but for the jobs that finished after `counted_until`.
    ALTER TABLE history ADD COLUMN jobs INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE history ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE history ADD COLUMN counted_until INTEGER NOT NULL DEFAULT 0;
    UPDATE history SET bytes = (SELECT coalesce(sum(length(block)), 0) FROM environments);
    )"};

[[noreturn]] void refuse(std::string why) {
  throw Failure(make_error(v1::ERROR_REASON_INTERNAL, std::move(why)));
}

// To read all of a large store would keep the daemon from starting for minutes. Damage to its
// finished jobs shows when they are read.
void require_sound(Connection& writer) {
  const bool is_large =
      writer.integer("PRAGMA page_count") * writer.integer("PRAGMA page_size") > kGiB;
  Rows check = writer.query(is_large ? R"(
      SELECT quick_check FROM sqlite_schema, pragma_quick_check(name)
      WHERE name IN ('unfinished', 'history', 'pool_overrides', 'tokens') AND quick_check != 'ok')"
                                     : "PRAGMA quick_check(1)");
  if (check.next() && check.bytes(0) != "ok")
    refuse("it is damaged, so restore it from a backup: " + printable(check.bytes(0)));
}

}  // namespace

void prepare_store(Connection& writer) {
  const bool is_new = writer.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_new && writer.integer("PRAGMA application_id") != kApplicationId) {
    refuse("it is not a poold store");
  }
  const std::uint64_t version = writer.integer("PRAGMA user_version");
  require_known_format(version, kMigrations.size());

  require_sound(writer);

  writer.checkpoint_on_close(true);
  // In WAL mode only FULL syncs every commit.
  writer.script(R"(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA secure_delete = FAST;
    PRAGMA temp_store = MEMORY;)");
  for (std::uint64_t from = version; from < kMigrations.size(); ++from) {
    writer.script(
        fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT;",
                    kMigrations[from], kApplicationId, from + 1));
  }
}

}  // namespace poold::sqlite
