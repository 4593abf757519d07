#include "client/poolctl/batch_input.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/limits.h"
#include "base/spec_rules.h"
#include "client/poolctl/batch_name.h"
#include "client/poolctl/json.h"

namespace poold::ctl {
namespace {

std::string input_name(const Options& options) {
  const Text& file = options.batch.jobs ? options.batch.jobs : options.batch.commands;
  if ((file || options.job.handler) == !options.job.command.empty()) {
    throw Failure(invalid_argument(
        "give one of: a command after --, --commands FILE, --jobs FILE, --handler NAME"));
  }
  if (options.batch.name && options.job.key) {
    throw Failure(invalid_argument("a named batch makes its own keys, so it takes no --key"));
  }
  if (options.job.handler && options.job.input) {
    throw Failure(
        invalid_argument("--stdin does not apply to --handler, whose payloads are the lines"));
  }
  if (options.batch.jobs && options.job.shell) {
    throw Failure(
        invalid_argument("--shell does not apply to --jobs, whose specs have their argv"));
  }
  if (options.job.input == "-" && file.value_or("-") == "-") {
    throw Failure(invalid_argument("--stdin - cannot be used while the lines come from stdin"));
  }
  return file.value_or("-");
}

v1::JobSpec parse_spec(const std::string& json) {
  v1::JobSpec spec;
  argument("not a JSON job spec", parse_json(json, spec));
  return spec;
}

}  // namespace

BatchInput::BatchInput(const Options& options, bool is_personal,
                       const std::function<void(const std::string&)>& require_pool)
    : options_(options), file_(input_name(options)), specs_(options.job, is_personal) {
  if (!options.job.command.empty()) template_.emplace(options.job.command, options.job.shell);
  if (!options.batch.jobs) shared_env_ = specs_.take_shared_env();
  // A file that can be read twice is checked to its end before any of it is submitted.
  if (struct stat status{}; fstat(file_.descriptor(), &status) == 0 && S_ISREG(status.st_mode)) {
    const off_t start = lseek(file_.descriptor(), 0, SEEK_CUR);
    std::set<std::string> pools;
    const auto check_pool = [&, &count = count_.emplace()](const v1::JobSpec& spec, std::uint64_t) {
      ++count;
      const std::string& pool = spec.has_handler() ? spec.handler().name() : spec.pool();
      if (options.batch.jobs && !pool.empty() && pools.insert(pool).second) require_pool(pool);
    };
    read(check_pool, {});
    lseek(file_.descriptor(), start, SEEK_SET);
  }
}

void BatchInput::read(const Sink& sink, const std::stop_token& stop) {
  LineReader lines(file_, options_.batch.null_separated ? '\0' : '\n',
                   options_.batch.jobs    ? limits::kRequestBytes
                   : options_.job.handler ? limits::kDataBytes
                                          : limits::kArgumentBytes);
  std::uint64_t count = 0;
  std::optional<BatchName> name;
  if (options_.batch.name) name.emplace(*options_.batch.name);
  try {
    while (lines.read_more(stop)) {
      while (std::optional<std::string> line = lines.next()) {
        v1::JobSpec spec = spec_for(std::move(*line), ++count);
        if (options_.job.key)
          spec.set_idempotency_key(fmt::format("{}-{}", *options_.job.key, count));
        if (name && !spec.has_retry_of()) name->mark(spec);
        check(spec, lines.line_number());
        sink(std::move(spec), lines.line_number());
      }
    }
  } catch (const Failure& failure) {
    throw Failure(make_error(failure.error().reason(),
                             place_of(lines.line_number()) + ": " + failure.what()));
  }
}

void BatchInput::check(v1::JobSpec& spec, std::uint64_t line_number) {
  google::protobuf::RepeatedField<std::uint64_t> lines;
  lines.Swap(spec.mutable_after_lines());
  if (std::ranges::any_of(lines,
                          [line_number](std::uint64_t line) { return line >= line_number; })) {
    throw Failure(invalid_argument("after_lines can name only earlier lines"));
  }
  if (const std::size_t all = lines.size() + spec.after_size(); all > limits::kDependencies) {
    throw Failure(limit_exceeded("dependencies", limits::kDependencies, all));
  }
  check_spec(spec).value();
  lines.Swap(spec.mutable_after_lines());
}

v1::JobSpec BatchInput::spec_for(std::string line, std::uint64_t number) const {
  if (options_.job.handler) return specs_.make_call(std::move(line));
  if (template_) return specs_.make(template_->expand(line, number));
  if (options_.batch.commands) return specs_.make(shell_argv(std::array{line}));
  return specs_.complete(parse_spec(line));
}

std::string BatchInput::place_of(std::uint64_t line_number) const {
  return fmt::format("{}, line {}", file_.name(), line_number);
}

}  // namespace poold::ctl
