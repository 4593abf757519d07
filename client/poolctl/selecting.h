#pragma once

#include <vector>

#include "client/client.h"
#include "client/poolctl/options.h"

// From ids and filters to jobs. These throw Failure.
namespace poold::ctl {

/// What --pool and --node say.
[[nodiscard]] Scope scope_of(const Options& options);

/// The filters as a request, with `usual_states` if they name none.
[[nodiscard]] v1::ListJobsRequest request_for(const Selection& selection,
                                              const std::vector<v1::JobState>& usual_states = {});

/// Newest first, until `visit` returns false.
void for_each_match(const Client& client, const v1::ListJobsRequest& request,
                    const std::function<bool(const v1::Job&)>& visit);

struct Selected {
  std::vector<std::uint64_t> ids;  ///< Newest first.
  bool matches_any = false;        ///< Wanted or not.
  int status = 0;  ///< Not 0 if one that was named has expired, which has been reported.
};

/// The jobs that the ids name, or else those that match `request`, for which `is_wanted` holds.
/// Every id is looked up first, so that a wrong one changes nothing.
[[nodiscard]] Selected select(const Client& client, const Selection& selection,
                              v1::ListJobsRequest request,
                              const std::function<bool(v1::JobState)>& is_wanted = nullptr);

}  // namespace poold::ctl
