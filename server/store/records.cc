#include "server/store/records.h"

#include <fmt/core.h>

#include <set>

namespace poold {

StoredJob job_from(std::string_view status, std::string_view spec, std::string_view caller) {
  StoredJob job;
  job.status = parse_record<v1::Job>(status);
  job.set_spec(parse_record<v1::JobSpec>(spec));
  job.caller = caller;
  return job;
}

std::vector<std::string> labels_of(const StoredJob& job) {
  std::vector<std::string> labels;
  if (!job.has_labels) return labels;
  const v1::JobSpec spec = job.spec();
  for (const auto& [name, value] : spec.labels())
    labels.emplace_back(name).append("=").append(value);
  return labels;
}

std::vector<BlockEntry> blocks_of(const std::vector<Changes::JobChange>& changes) {
  std::set<BlockEntry> entries;
  for (const auto& [job, is_new, output] : changes) {
    if (!is_new) continue;
    entries.insert({job->pool_name(), job->status.id() / kIdsPerBlock});
    entries.insert({job->caller, job->status.id() / kIdsPerBlock});
  }
  return {entries.begin(), entries.end()};
}

Finished count_finished(const StoredJob& job, std::size_t status_bytes, const SmallOutput& output,
                        History& history) {
  constexpr std::uint64_t kOverhead = 128;  // Of a job's rows and index entries.
  const v1::Job& status = job.status;
  const std::uint64_t small_bytes = output[0].size() + output[1].size();
  Finished finished{.id = status.id(),
                    .state = status.state(),
                    .attempts = status.attempts(),
                    .uptime = history.uptime,
                    .bytes = kOverhead + status_bytes + job.encoded_spec.size() +
                             2 * job.key().size() + job.input_bytes() + small_bytes,
                    .file_bytes = status.stdout_bytes() + status.stderr_bytes() - small_bytes};
  for (const v1::Attempt& earlier : status.earlier_attempts())
    finished.file_bytes += earlier.stdout_bytes() + earlier.stderr_bytes();
  if (finished.counts()) {
    ++history.jobs;
    history.bytes += finished.bytes + finished.file_bytes;
  }
  return finished;
}

Error missing_job(std::uint64_t id, std::uint64_t last_id) {
  if (id == 0 || id > last_id) {
    return make_error(v1::ERROR_REASON_JOB_NOT_FOUND, fmt::format("there is no job {}", id));
  }
  return make_error(
      v1::ERROR_REASON_JOB_EXPIRED,
      fmt::format(
          "job {} has expired, or was removed; the config file's [retention] says when jobs expire",
          id));
}

void require_known_format(std::uint64_t format, std::uint64_t latest) {
  if (format <= latest) return;
  throw Failure(
      make_error(v1::ERROR_REASON_INTERNAL,
                 fmt::format("it has format {}, and this poold knows only {}; use a newer poold",
                             format, latest)));
}

}  // namespace poold
