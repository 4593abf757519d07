#include "client/poolctl/selecting.h"

#include <algorithm>

#include "base/enum_names.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/exit_status.h"

namespace poold::ctl {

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

Selected select(const Client& client, const Selection& selection, v1::ListJobsRequest request,
                const std::function<bool(v1::JobState)>& is_wanted) {
  const bool filtered =
      selection.all || selection.pool || !selection.states.empty() || !selection.labels.empty();
  if (filtered == !selection.ids.empty()) {
    throw Failure(invalid_argument("give either job ids, or --state, --pool, --label or --all"));
  }
  Selected selected;
  const auto consider = [&](const v1::Job& job) {
    selected.matches_any = true;
    if (!is_wanted || is_wanted(job.state())) selected.ids.push_back(job.id());
    return true;
  };
  request.set_brief(true);
  if (filtered) for_each_match(client, request, consider);
  for (const std::uint64_t id : selection.ids) {
    if (Result<v1::Job> job = client.get(id);
        !job && job.error().reason() == v1::ERROR_REASON_JOB_EXPIRED) {
      selected.status = report(job.error());
    } else {
      consider(job.value());
    }
  }
  std::ranges::sort(selected.ids, std::greater());
  selected.ids.erase(std::unique(selected.ids.begin(), selected.ids.end()), selected.ids.end());
  return selected;
}

Scope scope_of(const Options& options) {
  return {.pool = text_argument("--pool", options.selection.pool.value_or("")),
          .node = text_argument("--node", options.node.value_or(""))};
}

}  // namespace poold::ctl
