#include "server/store/sqlite_queries.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/job_spec.h"
#include "base/limits.h"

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

// From a row that starts with its status, spec and caller.
StoredJob job_from(const Rows& row) {
  StoredJob job;
  job.status = parse<v1::Job>(row.bytes(0));
  job.set_spec(parse<v1::JobSpec>(row.bytes(1)));
  job.caller = row.bytes(2);
  return job;
}

Error missing(Connection& reader, std::uint64_t id) {
  if (id == 0 || id > last_id(reader)) {
    return make_error(v1::ERROR_REASON_JOB_NOT_FOUND, fmt::format("there is no job {}", id));
  }
  return make_error(
      v1::ERROR_REASON_JOB_EXPIRED,
      fmt::format("job {} has expired; the config file's [retention] says when jobs do", id));
}

const char* query_for(v1::JobState state) {
  if (!is_final(state)) {
    return R"(SELECT job FROM unfinished CROSS JOIN jobs ON id = job
                WHERE job < ?1 AND (?2 IS NULL OR pool = ?2) AND state = ?4
                ORDER BY job DESC LIMIT ?3)";
  }
  if (state == v1::JOB_STATE_SUCCEEDED) {
    return R"(SELECT job FROM finished CROSS JOIN jobs ON id = job
                WHERE job < ?1 AND (?2 IS NULL OR pool = ?2) AND state = ?4
                ORDER BY job DESC LIMIT ?3)";
  }
  return R"(SELECT job FROM finished INDEXED BY unsuccessful CROSS JOIN jobs ON id = job
              WHERE job < ?1 AND (?2 IS NULL OR pool = ?2) AND state = ?4 AND state != 4
              ORDER BY job DESC LIMIT ?3)";
}

// The newest matching ids, and one more if there is another page.
std::vector<std::uint64_t> matching_ids(Connection& reader, const v1::ListJobsRequest& request,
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
  for (const int state : std::set(request.states().begin(), request.states().end())) {
    collect(reader.query(query_for(static_cast<v1::JobState>(state)), before, request.pool(),
                         count + 1, state));
  }
  std::ranges::sort(ids, std::greater());
  return ids;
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
    jobs.push_back({.sequence = rows.integer(0),
                    .id = rows.integer(1),
                    .state = static_cast<v1::JobState>(rows.integer(2)),
                    .attempts = file_bytes > 0 ? parse<v1::Job>(rows.bytes(6)).attempts() : 0,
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
  if (!rows.next()) throw Failure(missing(reader, id));
  StoredJob job = job_from(rows);
  if (detail >= Store::Detail::kEnvironment)
    job.environment = load_environment(reader, rows.bytes(3));
  if (detail >= Store::Detail::kEverything) job.input = load_input(reader, id);
  return job;
}

SmallOutput load_output(Connection& reader, const v1::Job& job) {
  Rows rows = reader.query(R"(SELECT stdout, stderr FROM outputs WHERE job = ?1 AND attempt = ?2
                              UNION ALL SELECT stdout, NULL FROM finished WHERE job = ?1)",
                           job.id(), job.attempts());
  if (!rows.next()) throw Failure(missing(reader, job.id()));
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
    StoredJob job = job_from(rows);
    job.environment = environment;
    job.input = rows.bytes(4);
    visit(std::move(job));
  }
}

v1::ListJobsResponse list_jobs(Connection& reader, const v1::ListJobsRequest& request) {
  const std::size_t count = request.page_size() == 0
                                ? limits::kJobsPerPage
                                : std::min<std::size_t>(request.page_size(), limits::kJobsPerPage);

  v1::ListJobsResponse page;
  std::size_t bytes = 0;
  for (const std::uint64_t id : matching_ids(reader, request, count)) {
    if (std::cmp_equal(page.jobs_size(), count) || bytes >= limits::kMessageBytes) {
      page.set_next_before_id(page.jobs().rbegin()->id());
      break;
    }
    bytes +=
        (*page.add_jobs() = load_job(reader, id, Store::Detail::kSummary).summary()).ByteSizeLong();
  }
  return page;
}

}  // namespace poold::sqlite
