#include "server/store/postgres/queries.h"

#include <algorithm>

#include "server/store/listing.h"
#include "server/store/postgres/journal.h"
#include "server/store/records.h"

namespace poold::postgres {
namespace {

Error missing(Connection& db, std::uint64_t id) {
  return missing_job(id, db.integer("SELECT last_id FROM journal ORDER BY version DESC LIMIT 1"));
}

// Their statuses, specs and callers, newest first.
Rows summaries_of(Connection& db, std::span<const Listing::Match> matches) {
  Column ids;
  for (const Listing::Match& match : matches) ids.add(match.id);
  return db.query(R"(
      SELECT coalesce((SELECT status FROM finished WHERE job = id),
                      (SELECT status FROM unfinished WHERE job = id)), spec, caller
      FROM jobs WHERE id = ANY($1) ORDER BY id DESC)",
                  ids);
}

}  // namespace

std::vector<Finished> finished_after(Connection& db, std::uint64_t sequence, bool with_files,
                                     std::size_t count) {
  Rows rows = db.query(
      with_files ? R"(SELECT sequence, job, state, attempts, uptime, bytes, file_bytes FROM finished
                      WHERE sequence > $1 AND file_bytes > 0 ORDER BY 1 LIMIT $2)"
                 : R"(SELECT sequence, job, state, attempts, uptime, bytes, file_bytes FROM finished
                      WHERE sequence > $1 ORDER BY 1 LIMIT $2)",
      sequence, count);
  std::vector<Finished> jobs;
  while (rows.next()) {
    jobs.push_back({.sequence = rows.integer(0),
                    .id = rows.integer(1),
                    .state = static_cast<v1::JobState>(rows.integer(2)),
                    .attempts = static_cast<std::uint32_t>(rows.integer(3)),
                    .uptime = Duration(rows.integer(4)),
                    .bytes = rows.integer(5),
                    .file_bytes = rows.integer(6)});
  }
  return jobs;
}

StoredJob load_job(Connection& db, std::uint64_t id, Store::Detail detail) {
  Rows row = db.query(R"(
      SELECT coalesce((SELECT status FROM finished WHERE job = id),
                      (SELECT status FROM unfinished WHERE job = id)), spec, caller,
             (SELECT block FROM environments WHERE digest = environment AND $2 = 1),
             CASE WHEN $3 = 1 THEN input END
      FROM jobs WHERE id = $1)",
                      id, detail >= Store::Detail::kEnvironment ? 1U : 0U,
                      detail >= Store::Detail::kEverything ? 1U : 0U);
  if (!row.next()) throw Failure(missing(db, id));
  StoredJob job = job_from(row.bytes(0), row.bytes(1), row.bytes(2));
  job.environment = Environment::intern(std::string(row.bytes(3)));
  job.input = row.bytes(4);
  return job;
}

SmallOutput load_small_output(Connection& db, std::uint64_t id, std::uint32_t attempt) {
  Rows row = db.query(R"(
      SELECT coalesce(earlier.stdout, last.stdout), coalesce(earlier.stderr, last.stderr) FROM jobs
        LEFT JOIN earlier_outputs AS earlier ON earlier.job = id AND earlier.attempt = $2
        LEFT JOIN finished AS last ON last.job = id AND last.attempts = $2
      WHERE id = $1)",
                      id, attempt);
  if (!row.next()) throw Failure(missing(db, id));
  return {std::string(row.bytes(0)), std::string(row.bytes(1))};
}

std::optional<std::string> read_output(Connection& db, std::uint64_t id, std::uint32_t attempt,
                                       std::uint32_t stream, std::uint64_t offset,
                                       std::size_t count) {
  Rows pieces =
      db.query(R"(
      SELECT finish, data FROM output_pieces
      WHERE job = $1 AND attempt = $2 AND stream = $3 AND finish > $4 AND finish < $5 + $6
        AND finish - length(data) < $5 ORDER BY finish)",
               id, attempt, stream, offset, offset + count, Changes::OutputPiece::kMostBytes);
  std::string data;
  while (pieces.next()) {
    const std::string_view piece = pieces.bytes(1);
    const std::uint64_t start = pieces.integer(0) - piece.size();
    if (start > offset + data.size()) break;
    data += piece.substr(offset + data.size() - start, count - data.size());
  }
  return data.size() == count ? std::optional(std::move(data)) : std::nullopt;
}

std::vector<StoredJob> unfinished_after(Connection& db, std::uint64_t id) {
  // An environment comes once for each run of jobs that share it.
  Rows rows = db.query(R"(
      SELECT status, spec, caller, input, input_bytes, is_same::int4,
             (SELECT block FROM environments WHERE digest = environment AND NOT is_same)
      FROM (SELECT job, status, spec, caller, environment, length(input) AS input_bytes,
                   CASE WHEN length(input) <= $2 THEN input END AS input,
                   coalesce(environment = lag(environment) OVER (ORDER BY job), false) AS is_same
            FROM (SELECT job, status FROM unfinished WHERE job > $1 ORDER BY job LIMIT 2000) AS page
              JOIN jobs ON id BETWEEN job AND job) AS whole ORDER BY job)",
                       id, kMostBytesInNews);
  std::vector<StoredJob> jobs;
  std::shared_ptr<const Environment> environment;
  while (rows.next()) {
    if (rows.integer(5) == 0) environment = Environment::intern(std::string(rows.bytes(6)));
    StoredJob& job = jobs.emplace_back(job_from(rows.bytes(0), rows.bytes(1), rows.bytes(2)));
    job.environment = environment;
    job.input = rows.bytes(3);
    job.absent_input_bytes = rows.integer(4) - job.input.size();
  }
  return jobs;
}

v1::ListJobsResponse list_jobs(Connection& db, const v1::ListJobsRequest& request,
                               const std::string& caller) {
  constexpr std::size_t kLoadedAtOnce = 64;
  const Listing listing(request, caller, Listing::Dialect::kPostgres);
  const std::vector<Parameter> parameters(listing.parameters().begin(), listing.parameters().end());
  std::vector<Listing::Match> matches;
  db.queue("BEGIN ISOLATION LEVEL REPEATABLE READ");
  for (const std::string& query : listing.queries()) {
    db.queue_once(query, parameters);
    for (Rows rows = db.run(); rows.next();)
      matches.push_back({rows.integer(0), static_cast<v1::JobState>(rows.integer(1))});
  }
  Rows loaded(nullptr);
  v1::ListJobsResponse page =
      listing.page_of(std::move(matches), [&](std::span<const Listing::Match> rest) {
        if (!loaded.next()) {
          loaded = summaries_of(db, rest.first(std::min(rest.size(), kLoadedAtOnce)));
          loaded.next();
        }
        return job_from(loaded.bytes(0), loaded.bytes(1), loaded.bytes(2)).summary();
      });
  db.query("COMMIT");
  return page;
}

Overrides load_overrides(Connection& db) {
  Overrides all;
  Rows rows = db.query("SELECT node, pool, settings, file_settings, paused FROM pool_overrides");
  while (rows.next()) {
    all[{std::string(rows.bytes(0)), std::string(rows.bytes(1))}] = {
        .settings = parse_record<v1::PoolSettings>(rows.bytes(2)),
        .file_settings = parse_record<v1::PoolSettings>(rows.bytes(3)),
        .paused = rows.integer(4) != 0};
  }
  return all;
}

std::vector<std::uint64_t> load_drained(Connection& db) {
  std::vector<std::uint64_t> ids;
  for (Rows rows = db.query("SELECT job FROM last_drain ORDER BY position"); rows.next();)
    ids.push_back(rows.integer(0));
  return ids;
}

Tokens load_tokens(Connection& db) {
  Tokens all;
  for (Rows rows = db.query("SELECT digest, token FROM tokens"); rows.next();)
    all.emplace(rows.bytes(0), parse_record<v1::Token>(rows.bytes(1)));
  return all;
}

std::vector<Node> load_nodes(Connection& db) {
  std::vector<Node> nodes;
  Rows rows = db.query(R"(SELECT name, (expires > clock_timestamp())::int4, (run = '')::int4, report
                          FROM nodes WHERE expires > now() - interval '7 days' ORDER BY name)");
  while (rows.next()) {
    nodes.push_back({.name = std::string(rows.bytes(0)),
                     .is_up = rows.integer(1) != 0,
                     .has_left = rows.integer(2) != 0,
                     .report = parse_record<shared::Report>(rows.bytes(3))});
  }
  return nodes;
}

}  // namespace poold::postgres
