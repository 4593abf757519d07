#pragma once

#include <span>

#include "server/store/store.h"

namespace poold {

/// One page of ListJobs, for either kind of SQL. Users' text is only ever a parameter.
class Listing {
 public:
  enum class Dialect { kSqlite, kPostgres };

  struct Match {
    std::uint64_t id = 0;
    v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
  };

  /// Gives the summary of the first of these, which come in order.
  using Load = std::function<v1::Job(std::span<const Match> rest)>;

  Listing(const v1::ListJobsRequest& request, const std::string& caller, Dialect dialect);

  /// Each takes all the parameters, and gives the id and the state of some matches.
  [[nodiscard]] std::vector<std::string> queries() const;
  [[nodiscard]] const std::vector<std::string>& parameters() const { return parameters_; }
  [[nodiscard]] v1::ListJobsResponse page_of(std::vector<Match> matches, const Load& load) const;

 private:
  void require_column(const char* column, const std::string& value);
  std::string parameter(std::string value);
  [[nodiscard]] std::string by_index(const char* table, const char* index) const;
  [[nodiscard]] std::vector<std::string> sources() const;
  [[nodiscard]] std::string by_blocks(const std::string& source) const;

  const v1::ListJobsRequest& request_;
  const Dialect dialect_;
  std::size_t count_;
  std::vector<std::string> parameters_;
  std::uint64_t before_id_ = 0;
  // The placeholders of what there is an index for, or else empty.
  std::string first_label_;
  std::string block_name_;
  std::string where_;
};

}  // namespace poold
