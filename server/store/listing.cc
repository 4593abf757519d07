#include "server/store/listing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/job_spec.h"
#include "base/limits.h"
#include "server/store/records.h"

namespace poold {

Listing::Listing(const v1::ListJobsRequest& request, const std::string& caller, Dialect dialect)
    : request_(request),
      dialect_(dialect),
      count_(request.brief() ? limits::kJobsPerRequest : limits::kJobsPerPage) {
  if (request.page_size() != 0) count_ = std::min<std::size_t>(request.page_size(), count_);
  constexpr std::uint64_t kNewest = std::numeric_limits<std::int64_t>::max();
  before_id_ = request.before_id() == 0 ? kNewest : std::min(request.before_id(), kNewest);
  where_ = fmt::format("job < {}", before_id_);
  if (request.own()) require_column("caller", caller);
  if (!request.pool().empty()) require_column("pool", request.pool());
  if (request.not_retried())
    where_ += " AND (SELECT retried_as FROM finished WHERE job = found.job) IS NULL";
  for (const auto& [name, value] : request.labels()) {
    const std::string label = parameter(fmt::format("{}={}", name, value));
    if (first_label_.empty()) {
      first_label_ = label;
    } else {
      where_ +=
          " AND EXISTS (SELECT 1 FROM labels WHERE job = found.job AND label = " + label + ")";
    }
  }
  if (!request.states().empty()) {
    where_ +=
        fmt::format(" AND state IN ({})",
                    fmt::join(std::set(request.states().begin(), request.states().end()), ","));
  }
}

void Listing::require_column(const char* column, const std::string& value) {
  block_name_ = parameter(value);
  where_ +=
      fmt::format(" AND (SELECT {} FROM jobs WHERE id = found.job) = {}", column, block_name_);
}

std::string Listing::parameter(std::string value) {
  parameters_.push_back(std::move(value));
  return (dialect_ == Dialect::kSqlite ? "?" : "$") + std::to_string(parameters_.size());
}

std::string Listing::by_index(const char* table, const char* index) const {
  return dialect_ == Dialect::kSqlite ? fmt::format("{} INDEXED BY {}", table, index) : table;
}

// The parts of the store to go through, each by an index that is in order of id.
std::vector<std::string> Listing::sources() const {
  if (!first_label_.empty()) {
    return {fmt::format(R"(
        SELECT job, coalesce((SELECT state FROM finished WHERE job = labels.job),
                             (SELECT state FROM unfinished WHERE job = labels.job)) AS state
        FROM {} WHERE label = {})",
                        by_index("labels", "by_label"), first_label_)};
  }
  const std::set states(request_.states().begin(), request_.states().end());
  std::vector<std::string> parts;
  if (states.empty() || !is_final(static_cast<v1::JobState>(*states.begin())))
    parts.emplace_back("SELECT job, state FROM unfinished");
  if (states.empty() || states.contains(v1::JOB_STATE_SUCCEEDED)) {
    parts.emplace_back("SELECT job, state FROM finished");
    return parts;
  }
  for (const int state : states) {
    if (!is_final(static_cast<v1::JobState>(state))) continue;
    parts.push_back(fmt::format("SELECT job, state FROM {} WHERE state = {} AND state != 4",
                                by_index("finished", "unsuccessful"), state));
  }
  return parts;
}

// PostgreSQL's planner would go through the whole source, unless a limit keeps it to one block.
std::string Listing::by_blocks(const std::string& source) const {
  const char* const join = dialect_ == Dialect::kSqlite
                               ? "({0}) AS found WHERE {1} AND"
                               : "LATERAL (SELECT * FROM ({0}) AS found WHERE {1} ORDER BY job "
                                 "DESC LIMIT {2}) AS some_jobs WHERE";
  const std::string is_match = fmt::format(
      "job BETWEEN block * {0} AND block * {0} + {0} - 1 AND {1}", kIdsPerBlock, where_);
  return fmt::format("blocks CROSS JOIN {} name = {} AND block <= {} ORDER BY block DESC, job DESC",
                     fmt::format(fmt::runtime(join), source, is_match, count_ + 1), block_name_,
                     before_id_ / kIdsPerBlock);
}

std::vector<std::string> Listing::queries() const {
  std::vector<std::string> queries = sources();
  for (std::string& query : queries) {
    query = block_name_.empty()
                ? fmt::format("({}) AS found WHERE {} ORDER BY job DESC", query, where_)
                : by_blocks(query);
    // With one more, if there is another page.
    query = fmt::format("SELECT job, state FROM {} LIMIT {}", query, count_ + 1);
  }
  return queries;
}

v1::ListJobsResponse Listing::page_of(std::vector<Match> matches, const Load& load) const {
  std::ranges::sort(matches, std::greater(), &Match::id);
  v1::ListJobsResponse page;
  std::size_t bytes = 0;
  for (std::span rest(matches); !rest.empty(); rest = rest.subspan(1)) {
    if (std::cmp_equal(page.jobs_size(), count_) || bytes >= limits::kMessageBytes) {
      page.set_next_before_id(page.jobs().rbegin()->id());
      break;
    }
    v1::Job& job = *page.add_jobs();
    job.set_id(rest.front().id);
    job.set_state(rest.front().state);
    if (!request_.brief()) job = load(rest);
    bytes += job.ByteSizeLong();
  }
  return page;
}

}  // namespace poold
