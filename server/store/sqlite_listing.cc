#include "server/store/sqlite_listing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/job_spec.h"
#include "base/limits.h"
#include "server/store/sqlite_queries.h"

namespace poold::sqlite {
namespace {

struct Match {
  std::uint64_t id = 0;
  v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
};

// A query for the ids and states that match. Users' text is only ever a parameter of it.
class Search {
 public:
  Search(const v1::ListJobsRequest& request, const std::string& caller) {
    if (!request.pool().empty()) {
      where_ += " AND (SELECT pool FROM jobs WHERE id = found.job) = " + parameter(request.pool());
    }
    if (request.own())
      where_ += " AND (SELECT caller FROM jobs WHERE id = found.job) = " + parameter(caller);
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
  }

  // The parts of the store to go through, each by an index that is in order of id.
  [[nodiscard]] std::vector<std::string> sources(const std::set<int>& states) const {
    const auto in = [](const std::set<int>& some) {
      return some.empty() ? "1" : fmt::format("state IN ({})", fmt::join(some, ","));
    };
    if (!first_label_.empty()) {
      return {
          fmt::format(R"(SELECT job, coalesce((SELECT state FROM finished WHERE job = labels.job),
                                                  (SELECT state FROM unfinished WHERE job = labels.job)) AS state
                             FROM labels INDEXED BY by_label WHERE label = {} AND {})",
                      first_label_, in(states))};
    }
    std::vector<std::string> parts;
    if (states.empty() || !is_final(static_cast<v1::JobState>(*states.begin()))) {
      parts.push_back("SELECT job, state FROM unfinished WHERE " + in(states));
    }
    if (states.empty() || states.contains(v1::JOB_STATE_SUCCEEDED)) {
      parts.push_back("SELECT job, state FROM finished WHERE " + in(states));
      return parts;
    }
    for (const int state : states) {
      if (!is_final(static_cast<v1::JobState>(state))) continue;
      parts.push_back(fmt::format(
          "SELECT job, state FROM finished INDEXED BY unsuccessful WHERE state = {} AND state != 4",
          state));
    }
    return parts;
  }

  void collect(Connection& reader, const std::string& source, std::uint64_t before,
               std::size_t count, std::vector<Match>& matches) const {
    const Connection::Statement statement = reader.prepare(
        fmt::format(
            "SELECT job, state FROM ({}) AS found WHERE job < {}{} ORDER BY job DESC LIMIT {}",
            source, before, where_, count)
            .c_str());
    Rows rows(statement.get());
    for (std::size_t index = 0; index < parameters_.size(); ++index)
      rows.bind(static_cast<int>(index + 1), parameters_[index]);
    while (rows.next())
      matches.push_back({rows.integer(0), static_cast<v1::JobState>(rows.integer(1))});
  }

 private:
  std::string parameter(std::string value) {
    parameters_.push_back(std::move(value));
    return "?" + std::to_string(parameters_.size());
  }

  std::vector<std::string> parameters_;
  std::string first_label_;
  std::string where_;
};

}  // namespace

v1::ListJobsResponse list_jobs(Connection& reader, const v1::ListJobsRequest& request,
                               const std::string& caller) {
  constexpr std::uint64_t kNewest = std::numeric_limits<std::int64_t>::max();
  const std::uint64_t before =
      request.before_id() == 0 ? kNewest : std::min(request.before_id(), kNewest);
  const std::size_t most = request.brief() ? limits::kJobsPerRequest : limits::kJobsPerPage;
  const std::size_t count =
      request.page_size() == 0 ? most : std::min<std::size_t>(request.page_size(), most);

  // With one more, if there is another page.
  std::vector<Match> matches;
  const Search search(request, caller);
  for (const std::string& source :
       search.sources({request.states().begin(), request.states().end()})) {
    search.collect(reader, source, before, count + 1, matches);
  }
  std::ranges::sort(matches, std::greater(), &Match::id);

  v1::ListJobsResponse page;
  std::size_t bytes = 0;
  for (const Match& match : matches) {
    if (std::cmp_equal(page.jobs_size(), count) || bytes >= limits::kMessageBytes) {
      page.set_next_before_id(page.jobs().rbegin()->id());
      break;
    }
    v1::Job& job = *page.add_jobs();
    job.set_id(match.id);
    job.set_state(match.state);
    if (!request.brief()) job = load_job(reader, match.id, Store::Detail::kSummary).summary();
    bytes += job.ByteSizeLong();
  }
  return page;
}

}  // namespace poold::sqlite
