// poolctl wait, show, list, logs and cancel.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

using Visit = std::function<bool(const v1::Job&)>;

void for_each_match(const Client& client, const Selection& selection, const Visit& visit) {
  v1::ListJobsRequest request;
  for (const std::string& state : selection.states) {
    request.add_states(argument("--state", parse_enum<v1::JobState>(state)));
  }
  if (selection.pool) request.set_pool(text_argument("--pool", *selection.pool));
  // One more than the limit shows whether there are more.
  if (selection.limit && *selection.limit < limits::kJobsPerPage)
    request.set_page_size(*selection.limit + 1);
  bool matched = false;
  client
      .list(request,
            [&](const v1::Job& job) {
              matched = true;
              return visit(job);
            })
      .value();
  // A misspelt pool is an error, not a pool without jobs.
  if (!matched && selection.pool) client.stats(*selection.pool).value();
}

// Newest first. Every id is looked up before any is visited, so a wrong one changes nothing.
// One that has expired is reported and passed over, and gives the exit status that this returns.
int for_each_selected(const Client& client, const Selection& selection,
                      const Client::Sink<v1::Job>& visit) {
  const bool filtered = selection.all || selection.pool || !selection.states.empty();
  if (filtered == !selection.ids.empty()) {
    throw Failure(invalid_argument("give either job ids, or --state, --pool or --all"));
  }
  if (filtered) {
    for_each_match(client, selection, [&visit](const v1::Job& job) {
      visit(job);
      return true;
    });
    return 0;
  }
  std::vector<v1::Job> jobs;
  jobs.reserve(selection.ids.size());
  int status = 0;
  for (const std::uint64_t id : selection.ids) {
    Result<v1::Job> job = client.get(id);
    if (!job && job.error().reason() == v1::ERROR_REASON_JOB_EXPIRED) {
      status = report(job.error());
    } else {
      jobs.push_back(std::move(job).value());
    }
  }
  std::ranges::sort(jobs, std::greater(), &v1::Job::id);
  std::ranges::for_each(jobs, visit);
  return status;
}

// On one stream, which a daemon that is shutting down waits for.
void await_all(const Client& client, const std::vector<std::uint64_t>& ids,
               const Client::Sink<v1::Job>& settle) {
  v1::SubmitStreamRequest options;
  options.set_report_outcomes(true);
  JobStream stream = client.open_stream(options);
  for (const std::uint64_t id : ids) stream.add(id);
  stream.close();

  std::multiset<std::uint64_t> unfinished(ids.begin(), ids.end());
  const Result<> heard = attempt([&] {
    while (const auto response = stream.receive().value()) {
      for (const v1::Verdict& verdict : response->verdicts()) {
        if (verdict.has_error()) throw Failure(verdict.error());
      }
      for (const v1::Outcome& outcome : response->outcomes()) {
        if (outcome.has_error()) throw Failure(outcome.error());
        unfinished.erase(outcome.job().id());
        settle(outcome.job());
      }
    }
  });
  if (!heard)
    throw Failure(naming_unfinished(heard.error(), {unfinished.begin(), unfinished.end()}));
}

std::string run_time_of(const v1::Job& job) {
  if (!job.has_start_time()) return "-";
  return format_duration(
      time_between(job.start_time(), job.has_finish_time() ? job.finish_time() : timestamp_now()));
}

std::string exit_of(const v1::Job& job) {
  if (job.signal() != 0) return fmt::format("sig {}", job.signal());
  return job.has_exit_code() ? std::to_string(job.exit_code()) : "-";
}

void add_spec(Table& table, const v1::JobSpec& spec) {
  table.add({"pool", spec.pool()});
  table.add({"command", command_line_of(spec)});
  const std::string cwd = visit_command(spec, [](const auto& command) { return command.cwd(); });
  if (!cwd.empty()) table.add({"directory", cwd});
  if (spec.has_timeout()) table.add({"timeout", format_duration(from_proto(spec.timeout()))});
  const v1::Limits& limits = spec.limits();
  if (limits.memory_bytes() != 0) table.add({"memory", format_size(limits.memory_bytes())});
  if (limits.cpus() != 0) table.add({"cpus", fmt::format("{}", limits.cpus())});
  if (limits.processes() != 0) table.add({"processes", std::to_string(limits.processes())});
  if (spec.priority() != 0) table.add({"priority", std::to_string(spec.priority())});
  if (!spec.idempotency_key().empty()) table.add({"key", spec.idempotency_key()});
  for (const auto& [name, value] :
       Variables(spec.command().env().begin(), spec.command().env().end())) {
    table.add({"env", fmt::format("{}={}", name, value)});
  }
  for (const std::string& variable : spec.raw_command().env()) table.add({"env", variable});
}

void add_history(Table& table, const v1::Job& job) {
  table.add({"caller", job.caller()});
  table.add({"submitted", local_time(job.submit_time())});
  if (job.has_start_time()) table.add({"started", local_time(job.start_time())});
  if (job.has_finish_time()) table.add({"finished", local_time(job.finish_time())});
  if (job.has_start_time()) table.add({"run time", run_time_of(job)});
  if (job.spec().has_handler() && job.state() == v1::JOB_STATE_SUCCEEDED) {
    table.add({"result", format_size(job.stdout_bytes())});
  }
  if (!job.has_cpu_time()) return;
  table.add({"cpu time", format_duration(from_proto(job.cpu_time()))});
  table.add({"peak memory", format_size(job.peak_memory_bytes())});
  table.add({"output", fmt::format("{} stdout, {} stderr", format_size(job.stdout_bytes()),
                                   format_size(job.stderr_bytes()))});
}

}  // namespace

int wait(const Client& client, const Options& options) {
  client.connect().value();
  int status = 0;
  const auto settle = [&](const v1::Job& job) {
    if (options.json) print(json_line(job));
    if (job.state() == v1::JOB_STATE_SUCCEEDED) return;
    complain(outcome_of(job));
    status = kSomeJobDidNotSucceed;
  };
  // The selection is made first: a job may leave the chosen states while we wait for another.
  std::vector<std::uint64_t> ids;
  const int lookup = for_each_selected(client, options.selection, [&](const v1::Job& job) {
    if (is_final(job.state())) {
      settle(job);
    } else {
      ids.push_back(job.id());
    }
  });
  if (!ids.empty()) await_all(client, ids, settle);
  return std::max(status, lookup);
}

int show(const Client& client, const Options& options) {
  const v1::Job job = client.get(options.selection.ids.front(), options.show_env).value();
  if (options.json) {
    print(json_line(job));
    return 0;
  }
  Table table;
  table.add({"id", std::to_string(job.id())});
  table.add({"state", name_of(job.state())});
  if (job.stopping_as() != v1::JOB_STATE_UNSPECIFIED)
    table.add({"stopping as", name_of(job.stopping_as())});
  if (exit_of(job) != "-") table.add({"exit", exit_of(job)});
  if (!job.error().empty()) table.add({"error", job.error()});
  add_spec(table, job.spec());
  add_history(table, job);
  table.flush();
  return 0;
}

int list(const Client& client, const Options& options) {
  constexpr std::uint64_t kDefaultLimit = 50;
  Selection selection = options.selection;
  if (!selection.all) selection.limit = selection.limit.value_or(kDefaultLimit);

  Table table;
  if (!options.json) table.add({"ID", "STATE", "EXIT", "POOL", "SUBMITTED", "TIME", "COMMAND"});
  std::uint64_t listed = 0;
  bool has_more = false;
  for_each_match(client, selection, [&](const v1::Job& job) {
    has_more = listed == selection.limit;
    if (has_more) return false;
    if (options.json) {
      print(json_line(job));
    } else {
      table.add({std::to_string(job.id()), name_of(job.state()), exit_of(job), job.spec().pool(),
                 local_time(job.submit_time()), run_time_of(job), command_line_of(job.spec())});
    }
    if (++listed % limits::kJobsPerPage == 0) table.flush();
    return true;
  });
  table.flush();
  if (has_more && !options.selection.limit) {
    complain(fmt::format("these are the newest {}; see the rest with --limit N or --all", listed));
  }
  return 0;
}

int logs(const Client& client, const Options& options) {
  v1::ReadOutputRequest request;
  request.set_id(options.selection.ids.front());
  request.set_follow(options.follow);
  if (options.tail) request.set_tail_lines(*options.tail);
  const auto print_piece = [&options](const v1::ReadOutputResponse& piece) {
    if (options.json) {
      print(json_line(piece));
    } else {
      print_output(piece);
    }
    // It says that output may be missing.
    if (piece.job().state() == v1::JOB_STATE_LOST) complain(outcome_of(piece.job()));
  };
  client.read_output(request, print_piece).value();
  return 0;
}

int cancel(const Client& client, const Options& options) {
  Selection selection = options.selection;
  const bool by_filter = selection.all || selection.pool;
  if (by_filter && selection.states.empty()) selection.states = {"queued", "running"};
  // Newest first, so the queue is gone before a worker comes free.
  return for_each_selected(client, selection, [&](const v1::Job& selected) {
    const v1::Job job = client.cancel(selected.id()).value();
    if (options.json) print(json_line(job));
    if (!selection.ids.empty() && is_final(job.state()) && job.state() != v1::JOB_STATE_CANCELLED) {
      complain(fmt::format("job {} had already ended: {}", job.id(), name_of(job.state())));
    }
  });
}

}  // namespace poold::ctl
