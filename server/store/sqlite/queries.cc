#include "server/store/sqlite/queries.h"

#include "server/store/listing.h"
#include "server/store/records.h"

namespace poold::sqlite {
namespace {

std::shared_ptr<const Environment> load_environment(Connection& reader, std::string_view digest) {
  Rows rows = reader.query("SELECT block FROM environments WHERE digest = ?", Blob{digest});
  return rows.next() ? Environment::intern(std::string(rows.bytes(0))) : nullptr;
}

std::string load_input(Connection& reader, std::uint64_t id) {
  Rows rows = reader.query(
      "SELECT coalesce(input, (SELECT stdin FROM inputs WHERE job = id)) FROM jobs WHERE id = ?",
      id);
  return rows.next() ? std::string(rows.bytes(0)) : std::string();
}

}  // namespace

std::uint64_t last_id(Connection& reader) {
  return reader.integer("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'");
}

std::vector<Finished> finished_after(Connection& reader, std::uint64_t sequence, bool with_files,
                                     std::size_t count) {
  Rows rows =
      reader.query(with_files ? R"(SELECT sequence, job, state, uptime, bytes, file_bytes, status
                                           FROM finished INDEXED BY with_files
                                           WHERE sequence > ? AND file_bytes > 0 ORDER BY 1 LIMIT ?)"
                              : R"(SELECT sequence, job, state, uptime, bytes, file_bytes, status
                                           FROM finished WHERE sequence > ? ORDER BY 1 LIMIT ?)",
                   sequence, count);
  std::vector<Finished> jobs;
  while (rows.next()) {
    const std::uint64_t file_bytes = rows.integer(5);
    jobs.push_back(
        {.sequence = rows.integer(0),
         .id = rows.integer(1),
         .state = static_cast<v1::JobState>(rows.integer(2)),
         .attempts = file_bytes > 0 ? parse_record<v1::Job>(rows.bytes(6)).attempts() : 0,
         .uptime = Duration(rows.integer(3)),
         .bytes = rows.integer(4),
         .file_bytes = file_bytes});
  }
  return jobs;
}

StoredJob load_job(Connection& reader, std::uint64_t id, Store::Detail detail) {
  Rows rows = reader.query(R"(
      SELECT coalesce((SELECT status FROM finished WHERE job = id),
                      (SELECT status FROM unfinished WHERE job = id)), spec, caller, environment
      FROM jobs WHERE id = ?)",
                           id);
  if (!rows.next()) throw Failure(missing_job(id, last_id(reader)));
  StoredJob job = job_from(rows.bytes(0), rows.bytes(1), rows.bytes(2));
  if (detail >= Store::Detail::kEnvironment)
    job.environment = load_environment(reader, rows.bytes(3));
  if (detail >= Store::Detail::kEverything) job.input = load_input(reader, id);
  return job;
}

SmallOutput load_output(Connection& reader, std::uint64_t id, std::uint32_t attempt) {
  Rows rows = reader.query(R"(SELECT stdout, stderr FROM outputs WHERE job = ?1 AND attempt = ?2
                              UNION ALL SELECT (SELECT stdout FROM finished WHERE job = id), NULL
                                          FROM jobs WHERE id = ?1)",
                           id, attempt);
  if (!rows.next()) throw Failure(missing_job(id, last_id(reader)));
  return {std::string(rows.bytes(0)), std::string(rows.bytes(1))};
}

void for_each_unfinished(Connection& reader, const std::function<void(StoredJob)>& visit) {
  Rows rows = reader.query(R"(
          SELECT status, spec, caller, environment, coalesce(input, stdin)
          FROM unfinished JOIN jobs ON id = unfinished.job LEFT JOIN inputs ON id = inputs.job
          ORDER BY unfinished.job)");
  std::shared_ptr<const Environment> environment;
  while (rows.next()) {
    if (rows.bytes(3) != (environment ? environment->digest() : std::string_view())) {
      environment = load_environment(reader, rows.bytes(3));
    }
    StoredJob job = job_from(rows.bytes(0), rows.bytes(1), rows.bytes(2));
    job.environment = environment;
    job.input = rows.bytes(4);
    visit(std::move(job));
  }
}

v1::ListJobsResponse list_jobs(Connection& reader, const v1::ListJobsRequest& request,
                               const std::string& caller) {
  const Listing listing(request, caller, Listing::Dialect::kSqlite);
  std::vector<Listing::Match> matches;
  for (const std::string& query : listing.queries()) {
    const Connection::Statement statement = reader.prepare(query.c_str());
    Rows rows(statement.get());
    for (int index = 0; const std::string& value : listing.parameters()) rows.bind(++index, value);
    while (rows.next())
      matches.push_back({rows.integer(0), static_cast<v1::JobState>(rows.integer(1))});
  }
  return listing.page_of(std::move(matches), [&reader](std::span<const Listing::Match> rest) {
    return load_job(reader, rest.front().id, Store::Detail::kSummary).summary();
  });
}

}  // namespace poold::sqlite
