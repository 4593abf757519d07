#pragma once

#include <vector>

#include "client/client.h"
#include "client/poolctl/options.h"

// From ids and filters to jobs. These throw Failure.
namespace poold::ctl {

/// What --pool and --node say.
[[nodiscard]] Scope scope_of(const Options& options);

[[nodiscard]] std::vector<v1::JobState> states_where(
    const std::function<bool(v1::JobState)>& holds);

/// The filters as a request, with `usual_states` if they name none.
[[nodiscard]] v1::ListJobsRequest request_for(const Selection& selection,
                                              const std::vector<v1::JobState>& usual_states = {});

/// Newest first, until `visit` returns false.
void for_each_match(const Client& client, const v1::ListJobsRequest& request,
                    const std::function<bool(const v1::Job&)>& visit);

/// The ids that were given, or else those that match `request`, newest first. One that has never
/// been a job's is an error, so that a wrong one changes nothing.
[[nodiscard]] std::vector<std::uint64_t> select(const Client& client, const Selection& selection,
                                                v1::ListJobsRequest request);

}  // namespace poold::ctl
