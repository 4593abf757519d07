#include "client/poolctl/selecting.h"

#include <algorithm>
#include <set>

#include "base/enum_names.h"
#include "client/poolctl/arguments.h"

namespace poold::ctl {

std::vector<v1::JobState> states_where(const std::function<bool(v1::JobState)>& holds) {
  std::vector<v1::JobState> states;
  for (int number = v1::JobState_MIN + 1; number <= v1::JobState_MAX; ++number) {
    if (const auto state = static_cast<v1::JobState>(number); holds(state)) states.push_back(state);
  }
  return states;
}

v1::ListJobsRequest request_for(const Selection& selection,
                                const std::vector<v1::JobState>& usual_states) {
  v1::ListJobsRequest request;
  for (const std::string& state : selection.states)
    request.add_states(argument("--state", parse_enum<v1::JobState>(state)));
  if (selection.states.empty())
    request.mutable_states()->Assign(usual_states.begin(), usual_states.end());
  if (selection.pool) request.set_pool(text_argument("--pool", *selection.pool));
  add_labels(selection.labels, *request.mutable_labels());
  return request;
}

void for_each_match(const Client& client, const v1::ListJobsRequest& request,
                    const std::function<bool(const v1::Job&)>& visit) {
  bool matched = false;
  const auto note_and_visit = [&](const v1::Job& job) {
    matched = true;
    return visit(job);
  };
  client.list(request, note_and_visit).value();
  // A misspelt pool is an error, not a pool without jobs.
  if (!matched && !request.pool().empty()) client.stats({.pool = request.pool()}).value();
}

std::vector<std::uint64_t> select(const Client& client, const Selection& selection,
                                  v1::ListJobsRequest request) {
  const bool filtered =
      selection.all || selection.pool || !selection.states.empty() || !selection.labels.empty();
  if (filtered == !selection.ids.empty()) {
    throw Failure(invalid_argument("give either job ids, or --state, --pool, --label or --all"));
  }
  std::vector<std::uint64_t> ids = selection.ids;
  if (filtered) {
    request.set_brief(true);
    for_each_match(client, request, [&ids](const v1::Job& job) {
      ids.push_back(job.id());
      return true;
    });
    return ids;
  }
  std::ranges::sort(ids, std::greater());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  // Ids have no gaps, so all between these two have been jobs.
  for (const std::uint64_t id : std::set{ids.front(), ids.back()}) {
    const Result<v1::Job> job = client.get(id);
    if (!job && job.error().reason() != v1::ERROR_REASON_JOB_EXPIRED) throw Failure(job.error());
  }
  return ids;
}

Scope scope_of(const Options& options) {
  return {.pool = text_argument("--pool", options.selection.pool.value_or("")),
          .node = text_argument("--node", options.node.value_or(""))};
}

}  // namespace poold::ctl
