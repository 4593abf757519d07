#include "client/poolctl/describe.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "base/text.h"

namespace poold::ctl {
namespace {

std::string shell_word(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("%+,-./:=@_", letter) != nullptr;
  });
  if (plain) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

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

bool is_of_interest(const v1::PoolStats& pool) {
  return pool.name() != kEchoHandler || pool.task_count() + pool.rejected_count() > 0 ||
         !pool.overridden().empty();
}

std::string local_time(const google::protobuf::Timestamp& time) {
  const std::time_t seconds = time.seconds();
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:%F %T}", local);
}

std::string ranges_of(std::vector<std::uint64_t> numbers) {
  constexpr std::size_t kMostRanges = 20;
  std::ranges::sort(numbers);
  std::vector<std::string> ranges;
  for (auto first = numbers.begin(); first != numbers.end();) {
    if (ranges.size() == kMostRanges) {
      ranges.push_back(fmt::format("and {} more", numbers.end() - first));
      break;
    }
    auto last = std::adjacent_find(first, numbers.end(),
                                   [](auto one, auto next) { return next > one + 1; });
    if (last == numbers.end()) --last;
    ranges.push_back(*first == *last ? std::to_string(*first)
                                     : fmt::format("{}-{}", *first, *last));
    first = std::next(last);
  }
  return fmt::format("{}", fmt::join(ranges, ", "));
}

Error naming_unfinished(Error error, std::vector<std::uint64_t> ids) {
  if (!ids.empty())
    error.mutable_message()->append("; unfinished jobs: " + ranges_of(std::move(ids)));
  return error;
}

}  // namespace poold::ctl
