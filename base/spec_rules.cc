#include "base/spec_rules.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/job_spec.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/units.h"

namespace poold {
namespace {

void require(bool condition, const char* otherwise) {
  if (!condition) throw Failure(invalid_argument(otherwise));
}

void at_most(std::size_t limit, std::size_t actual, const char* name) {
  if (actual > limit) throw Failure(limit_exceeded(name, limit, actual));
}

bool has_nul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

// A field from a newer API may be a limit that the caller relies on.
void require_only_known_fields(const google::protobuf::Message& message) {
  require(message.GetReflection()->GetUnknownFields(message).empty(),
          "the job has a field that this version of poold does not know");
}

// The kernel counts each string with its terminator and a pointer to it.
std::size_t kernel_bytes(std::size_t length, const char* name) {
  at_most(limits::kArgumentBytes - 1, length, name);
  return length + 1 + sizeof(char*);
}

template <class Command>
void check_command(const Command& command, std::size_t bytes) {
  require_only_known_fields(command);
  require(!command.argv().empty() && !command.argv(0).empty(), "argv must start with a program");
  require(!has_nul(command.cwd()), "cwd must not contain a NUL");
  require(command.umask() <= ACCESSPERMS, "umask must be at most 0777 in octal");
  at_most(limits::kPathBytes, command.cwd().size(), "bytes in cwd");
  at_most(limits::kDataBytes, command.stdin().size(), "bytes of stdin");

  for (const std::string& argument : command.argv()) {
    require(!has_nul(argument), "an argument must not contain a NUL");
    bytes += kernel_bytes(argument.size(), "bytes in one argument");
  }
  at_most(limits::kCommandBytes, bytes, "bytes of arguments and environment");
}

void check_duration(const google::protobuf::Duration& duration, Duration least,
                    const char* otherwise) {
  require_only_known_fields(duration);
  require(from_proto(duration) >= least, otherwise);
}

void check_schedule(const v1::JobSpec& spec) {
  constexpr Duration kAboveZero{1};
  constexpr std::int64_t kYear2200 = 7'258'118'400;
  if (spec.has_timeout()) check_duration(spec.timeout(), kAboveZero, "timeout must be above zero");
  if (spec.has_queue_timeout())
    check_duration(spec.queue_timeout(), kAboveZero, "queue_timeout must be above zero");
  if (spec.has_delay()) check_duration(spec.delay(), {}, "delay must not be negative");
  if (spec.has_retry_delay())
    check_duration(spec.retry_delay(), {}, "retry_delay must not be negative");
  if (spec.has_not_before()) {
    const google::protobuf::Timestamp& time = spec.not_before();
    require_only_known_fields(time);
    require(time.seconds() >= 0 && time.seconds() < kYear2200 && time.nanos() >= 0 &&
                time.nanos() < std::nano::den,
            "not_before must be a time from 1970 to 2199");
  }
  at_most(limits::kAttempts, spec.max_attempts(), "attempts");
  at_most(limits::kDependencies, spec.after().size(), "dependencies");
  require(spec.after_lines().empty(),
          "after_lines is for poolctl batch --jobs; the daemon takes ids, in after");
}

void check_retry(const v1::JobSpec& spec) {
  v1::JobSpec bare;
  bare.set_retry_of(spec.retry_of());
  bare.set_idempotency_key(spec.idempotency_key());
  require(bare.ByteSizeLong() == spec.ByteSizeLong(),
          "a retry takes all but its key from the job that it copies");
}

void check_call(const v1::JobSpec& spec) {
  const v1::HandlerCall& call = spec.handler();
  require_only_known_fields(call);
  require(!call.name().empty(), "the handler has no name");
  at_most(limits::kPoolNameBytes, call.name().size(), "bytes in a handler's name");
  at_most(limits::kDataBytes, call.payload().size(), "bytes of payload");
  require(spec.pool().empty() || spec.pool() == call.name(),
          "a handler call cannot choose a pool: it runs in the handler's own");
  require(!spec.has_limits(), "a handler call cannot set limits: the handler's own apply");
}

}  // namespace

Result<> check_name(std::string_view whose, std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (!name.empty() && name.size() <= limits::kPoolNameBytes &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return invalid_argument(fmt::format("{} name has 1 to {} letters, digits, '-' and '_'", whose,
                                      limits::kPoolNameBytes));
}

Result<> check_labels(const google::protobuf::Map<std::string, std::string>& labels) {
  return attempt([&labels] {
    at_most(limits::kLabels, labels.size(), "labels");
    for (const auto& [name, value] : labels) {
      require(is_variable_name(name) && !has_nul(value),
              "a label needs a name with no '=', and must not contain a NUL");
      at_most(limits::kLabelNameBytes, name.size(), "bytes in a label's name");
      at_most(limits::kLabelValueBytes, value.size(), "bytes in a label's value");
    }
  });
}

Result<> check_limits(const v1::Limits& wanted) {
  constexpr std::uint32_t kMostProcesses = 4'000'000;  // The kernel refuses much more.
  return attempt([&wanted] {
    require_only_known_fields(wanted);
    require(wanted.memory_bytes() == 0 || wanted.memory_bytes() >= kMiB,
            "memory must be at least 1MiB");
    require((wanted.cpus() == 0 && !std::signbit(wanted.cpus())) ||
                (wanted.cpus() >= 0.01 && wanted.cpus() <= 4096),
            "cpus must be from 0.01 to 4096");
    at_most(kMostProcesses, wanted.processes(), "processes");
  });
}

Result<> check_spec(const v1::JobSpec& spec, std::size_t shared_bytes) {
  return attempt([&] {
    require_only_known_fields(spec);
    require(spec.work_case() != v1::JobSpec::WORK_NOT_SET, "the job has no command or handler");
    at_most(limits::kKeyBytes, spec.idempotency_key().size(), "bytes in idempotency_key");
    if (spec.has_retry_of()) return check_retry(spec);
    check_schedule(spec);
    if (!spec.labels().empty()) check_labels(spec.labels()).value();
    if (spec.has_handler()) return check_call(spec);
    if (spec.has_limits()) check_limits(spec.limits()).value();
    const std::size_t bytes = shared_bytes + check_variables(variables_of(spec)).value();
    visit_command(spec, [bytes](const auto& command) { check_command(command, bytes); });
  });
}

Result<std::size_t> check_variables(const VariableViews& variables) {
  return attempt([&variables] {
    std::size_t bytes = 0;
    for (const auto& [name, value] : variables) {
      if (!is_variable_name(name) || has_nul(value)) {
        throw Failure(invalid_argument("the environment variable " + in_quotes(name) +
                                       " has an empty name, a '=' in its name, or a NUL"));
      }
      bytes += kernel_bytes(name.size() + 1 + value.size(), "bytes in one environment variable");
    }
    at_most(limits::kCommandBytes, bytes, "bytes of arguments and environment");
    return bytes;
  });
}

VariableViews variables_of(const v1::JobSpec& spec) {
  VariableViews variables;
  variables.reserve(spec.command().env_size() + spec.raw_command().env_size());
  for (const auto& [name, value] : spec.command().env()) variables.emplace_back(name, value);
  for (const std::string_view entry : spec.raw_command().env()) {
    const std::size_t equals = entry.find('=');
    require(equals != std::string_view::npos, "each of env must be NAME=VALUE");
    variables.emplace_back(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

}  // namespace poold
