#include "client/poolctl/describe.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"

namespace poold::ctl {
namespace {

std::string range_of(std::uint64_t first, std::uint64_t last) {
  return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
}

}  // namespace

std::string shell_word(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("%+,-./:=@_", letter) != nullptr;
  });
  if (plain) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string command_line_of(const v1::JobSpec& spec) {
  if (spec.has_handler()) return "call " + printable(spec.handler().name());
  if (spec.work_case() == v1::JobSpec::WORK_NOT_SET) return "(another caller's)";
  std::string line;
  for (const std::string& word :
       visit_command(spec, [](const auto& command) { return command.argv(); })) {
    line += (line.empty() ? "" : " ") + shell_word(word);
  }
  return printable(line);
}

std::string cause_of(const v1::Job& job) {
  if (!job.error().empty()) return printable(job.error());
  if (job.signal() != 0) return "killed by " + signal_name(job.signal());
  if (job.has_exit_code()) return fmt::format("exit status {}", job.exit_code());
  return job.attempts() == 0 ? "it never ran" : "only its caller may see why";
}

std::string outcome_of(const v1::Job& job) {
  return fmt::format("job {} {}: {}", job.id(), name_of(job.state()), cause_of(job));
}

std::uint64_t failures_of(const v1::PoolStats& pool) {
  return pool.outcomes().failed() + pool.outcomes().timed_out() + pool.outcomes().lost();
}

std::string place_of(const v1::Job& job) {
  return job.spec().pool() + (job.node().empty() ? "" : "@" + job.node());
}

bool is_of_interest(const v1::PoolStats& pool) {
  return pool.name() != kEchoHandler ||
         pool.task_count() + pool.rejected_count() + pool.scheduled_count() > 0 ||
         !pool.overridden().empty();
}

std::string local_time(const google::protobuf::Timestamp& time) {
  const std::time_t seconds = time.seconds();
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:%F %T}", local);
}

std::string run_time_of(const v1::Job& job) {
  if (!job.has_start_time()) return "-";
  return format_duration(
      time_between(job.start_time(), job.has_finish_time() ? job.finish_time() : timestamp_now()));
}

Table::Cell state_of(v1::JobState state) {
  switch (state) {
    case v1::JOB_STATE_QUEUED:
    case v1::JOB_STATE_SCHEDULED: return {name_of(state)};
    case v1::JOB_STATE_RUNNING: return {name_of(state), Style::kCyan};
    case v1::JOB_STATE_SUCCEEDED: return {name_of(state), Style::kGreen};
    case v1::JOB_STATE_FAILED:
    case v1::JOB_STATE_TIMED_OUT:
    case v1::JOB_STATE_LOST: return {name_of(state), Style::kRed};
    default: return {name_of(state), Style::kYellow};
  }
}

Table::Cell state_of(const v1::PoolStats& pool) {
  if (pool.unconfigured()) return {"unconfigured", Style::kRed};
  if (pool.run_state() != v1::RUN_STATE_RUNNING) return {name_of(pool.run_state()), Style::kYellow};
  if (pool.paused()) return {"paused", Style::kYellow};
  return {name_of(pool.run_state()), pool.problem().empty() ? Style::kGreen : Style::kRed};
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string id_arguments(std::vector<std::uint64_t> ids) {
  std::string words;
  for_each_range(std::move(ids), [&words](std::uint64_t first, std::uint64_t last) {
    words += (words.empty() ? "" : " ") + range_of(first, last);
  });
  return words;
}

std::string ranges_of(std::vector<std::uint64_t> numbers) {
  constexpr std::size_t kMostRanges = 20;
  std::vector<std::string> ranges;
  std::uint64_t more = 0;
  for_each_range(std::move(numbers), [&](std::uint64_t first, std::uint64_t last) {
    if (ranges.size() < kMostRanges) {
      ranges.push_back(range_of(first, last));
    } else {
      more += last - first + 1;
    }
  });
  if (more > 0) ranges.push_back(fmt::format("and {} more", more));
  return fmt::format("{}", fmt::join(ranges, ", "));
}

Error naming_unfinished(Error error, std::vector<std::uint64_t> ids) {
  if (!ids.empty())
    error.mutable_message()->append("; unfinished jobs: " + ranges_of(std::move(ids)));
  return error;
}

}  // namespace poold::ctl
