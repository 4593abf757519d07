// poolctl wait.

#include <algorithm>

#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"

namespace poold::ctl {
namespace {

// On one stream, which a daemon that is shutting down waits for. Returns the exit status.
int await_all(const Client& client, const std::vector<std::uint64_t>& ids, bool json) {
  v1::SubmitStreamRequest options;
  options.set_report_outcomes(true);
  options.set_brief_outcomes(!json);
  JobStream stream = client.open_stream(options);
  for (const std::uint64_t id : ids) stream.add(id);
  stream.close();

  int status = 0;
  std::vector<std::uint64_t> unfinished = ids;
  const auto give_up = [&](std::uint64_t index, const Error& error) {
    if (error.reason() != v1::ERROR_REASON_JOB_EXPIRED) throw Failure(error);
    unfinished[index] = 0;
    status = report(error);
  };
  const Result<> heard = attempt([&] {
    while (const auto response = stream.receive().value()) {
      for (const v1::Verdict& verdict : response->verdicts()) {
        if (verdict.has_error()) give_up(verdict.index(), verdict.error());
      }
      for (const v1::Outcome& outcome : response->outcomes()) {
        if (outcome.has_error()) give_up(outcome.index(), outcome.error());
        if (!outcome.has_job()) continue;
        unfinished[outcome.index()] = 0;
        if (json) print(json_line(outcome.job()));
        if (outcome.job().state() == v1::JOB_STATE_SUCCEEDED) continue;
        complain(outcome_of(outcome.job()));
        status = std::max(status, kSomeJobDidNotSucceed);
      }
    }
  });
  std::erase(unfinished, 0);
  if (!heard) throw Failure(naming_unfinished(heard.error(), std::move(unfinished)));
  return status;
}

bool matches_any(const Client& client, const Selection& selection) {
  v1::ListJobsRequest request = request_for(selection);
  request.set_page_size(1);
  bool found = false;
  for_each_match(client, request, [&found](const v1::Job&) {
    found = true;
    return false;
  });
  return found;
}

}  // namespace

// The selection is made first: a job may leave the chosen states while we wait for another.
int wait(const Client& client, const Options& options) {
  client.connect().value();
  const auto is_worth_asking_for = [&options](v1::JobState state) {
    return options.json || state != v1::JOB_STATE_SUCCEEDED;
  };
  v1::ListJobsRequest request = request_for(options.selection, states_where(is_worth_asking_for));
  request.set_not_retried(true);
  const auto look = [&] { return select(client, options.selection, request); };
  Result<std::vector<std::uint64_t>> ids = attempt(look);
  for (Patience patience = client.patience(); !ids && patience.try_again_after(ids.error());)
    ids = attempt(look);
  if (!ids.value().empty()) return await_all(client, ids.value(), options.json);
  if (!request.labels().empty() && !matches_any(client, options.selection))
    complain("no job matches");
  return 0;
}

}  // namespace poold::ctl
