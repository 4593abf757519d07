// poolctl show, list and logs.

#include <fmt/format.h>

#include <algorithm>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/selecting.h"

namespace poold::ctl {
namespace {

std::uint64_t the_one_id(const Options& options) {
  if (options.selection.ids.size() != 1) throw Failure(invalid_argument("give one job's id"));
  return options.selection.ids.front();
}

// Of a job, or of an earlier attempt.
template <class Ending>
std::string exit_of(const Ending& job) {
  if (job.signal() != 0) return fmt::format("sig {}", job.signal());
  return job.has_exit_code() ? std::to_string(job.exit_code()) : "-";
}

void add_spec(Table& table, const v1::JobSpec& spec) {
  table.add({"pool", spec.pool()});
  table.add({"command", command_line_of(spec)});
  const std::string cwd = visit_command(spec, [](const auto& command) { return command.cwd(); });
  if (!cwd.empty()) table.add({"directory", cwd});
  if (spec.has_timeout()) table.add({"timeout", format_duration(from_proto(spec.timeout()))});
  if (spec.has_queue_timeout())
    table.add({"queue timeout", format_duration(from_proto(spec.queue_timeout()))});
  if (!spec.after().empty())
    table.add({"after", ranges_of({spec.after().begin(), spec.after().end()})});
  for (const auto& [name, value] : Variables(spec.labels().begin(), spec.labels().end())) {
    table.add({"label", fmt::format("{}={}", name, value)});
  }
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
  if (!job.node().empty()) table.add({"node", job.node()});
  table.add({"submitted", local_time(job.submit_time())});
  if (job.retry_of() != 0) table.add({"retry of", std::to_string(job.retry_of())});
  if (job.spec().max_attempts() > 1 || job.attempts() > 1) {
    table.add({"attempts", fmt::format("{} of {}", job.attempts(),
                                       std::max(job.spec().max_attempts(), job.attempts()))});
  }
  for (int number = 0; const v1::Attempt& attempt : job.earlier_attempts()) {
    table.add(
        {fmt::format("attempt {}", ++number),
         fmt::format("{} at {}: {}", name_of(attempt.state()), local_time(attempt.finish_time()),
                     attempt.error().empty() ? "exit " + exit_of(attempt) : attempt.error())});
  }
  if (job.state() == v1::JOB_STATE_SCHEDULED) {
    const auto& ids = job.waiting_for();
    if (job.has_due_time()) table.add({"due", local_time(job.due_time())});
    if (!ids.empty()) table.add({"waiting for", ranges_of({ids.begin(), ids.end()})});
  }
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

int show(const Client& client, const Options& options) {
  const v1::Job job = client.get(the_one_id(options), options.show_env).value();
  if (options.json) {
    print(json_line(job));
    return 0;
  }
  Table table;
  table.add({"id", std::to_string(job.id())});
  table.add({"state", state_of(job.state())});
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

  v1::ListJobsRequest request = request_for(selection);
  // One more than the limit shows whether there are more.
  if (selection.limit && *selection.limit < limits::kJobsPerPage)
    request.set_page_size(*selection.limit + 1);

  Table table({"ID", "STATE", "EXIT", "POOL", "SUBMITTED", "TIME", "COMMAND"},
              {"SUBMITTED", "POOL", "TIME", "EXIT"});
  Gathering gathering;
  std::uint64_t listed = 0;
  bool has_more = false;
  for_each_match(client, request, [&](const v1::Job& job) {
    has_more = listed == selection.limit;
    if (has_more) return false;
    if (options.json) {
      print(json_line(job));
    } else {
      table.add({std::to_string(job.id()), state_of(job.state()), exit_of(job), place_of(job),
                 local_time(job.submit_time()), run_time_of(job), command_line_of(job.spec())});
    }
    if (++listed % limits::kJobsPerPage == 0 && !options.json) table.flush();
    return true;
  });
  if (!options.json) table.flush();
  gathering.flush();
  if (has_more && !options.selection.limit) {
    complain(fmt::format("these are the newest {}; see the rest with --limit N or --all", listed));
  }
  return 0;
}

int logs(const Client& client, const Options& options) {
  v1::ReadOutputRequest request;
  request.set_id(the_one_id(options));
  request.set_attempt(options.attempt.value_or(0));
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

}  // namespace poold::ctl
