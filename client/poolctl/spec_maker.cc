#include "client/poolctl/spec_maker.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/units.h"
#include "client/poolctl/arguments.h"

namespace poold::ctl {
namespace {

void add_assignment(Variables& env, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  env[std::string(assignment.substr(0, equals))] = assignment.substr(equals + 1);
}

Variables variables_from(const std::vector<std::string>& options) {
  Variables env;
  for (const std::string& option : options) {
    if (option.find('=') != std::string::npos) {
      add_assignment(env, option);
    } else if (const char* const value = std::getenv(option.c_str())) {
      env[option] = value;
    } else {
      throw Failure(
          invalid_argument("--env: there is no variable " + in_quotes(option) + " to pass on"));
    }
  }
  return env;
}

template <class From, class To>
void copy_all_but_env(const From& from, To& to) {
  *to.mutable_argv() = from.argv();
  to.set_cwd(from.cwd());
  to.set_exact_env(from.exact_env());
  to.set_stdin(from.stdin());
  if (from.has_umask()) to.set_umask(from.umask());
}

v1::RawCommand raw_command_of(const v1::JobSpec& spec) {
  if (spec.has_raw_command()) return spec.raw_command();
  v1::RawCommand raw;
  copy_all_but_env(spec.command(), raw);
  for (const auto& [name, value] : spec.command().env()) {
    if (!is_variable_name(name)) {
      throw Failure(invalid_argument(in_quotes(name) + " is not a name that a variable can have"));
    }
    add_variable(raw, name, value);
  }
  return raw;
}

// As a Command if it can be, since that is the one that people can read.
void set_command(v1::JobSpec& spec, v1::RawCommand raw) {
  const auto is_assignment = [](std::string_view entry) {
    return is_utf8(entry) && entry.find('=') != std::string_view::npos;
  };
  if (!is_utf8(raw.cwd()) || !std::ranges::all_of(raw.argv(), is_utf8) ||
      !std::ranges::all_of(raw.env(), is_assignment)) {
    *spec.mutable_raw_command() = std::move(raw);
    return;
  }
  v1::Command command;
  copy_all_but_env(raw, command);
  for (const std::string_view entry : raw.env()) {
    const std::size_t equals = entry.find('=');
    add_variable(command, entry.substr(0, equals), entry.substr(equals + 1));
  }
  *spec.mutable_command() = std::move(command);
}

v1::Limits limits_from(const JobOptions& options) {
  v1::Limits limits;
  const auto above_zero = [](const char* option, auto amount) {
    if (!(amount > 0))
      throw Failure(invalid_argument(std::string(option) + " must be a number above zero"));
    return amount;
  };
  if (options.memory)
    limits.set_memory_bytes(
        above_zero("--memory", argument("--memory", parse_size(*options.memory))));
  if (options.processes) limits.set_processes(above_zero("--processes", *options.processes));
  if (const Text& text = options.cpus) {
    double cpus = 0;
    const char* const end = text->data() + text->size();
    limits.set_cpus(
        above_zero("--cpus", std::from_chars(text->data(), end, cpus).ptr == end ? cpus : 0));
  }
  return limits;
}

// The fields of a spec that the options set.
v1::JobSpec overrides_from(const JobOptions& options) {
  v1::JobSpec spec;
  const auto duration = [](const char* option, const Text& text) {
    return to_proto(argument(option, parse_duration(*text)));
  };
  if (options.pool) spec.set_pool(text_argument("--pool", *options.pool));
  if (options.key) spec.set_idempotency_key(text_argument("--key", *options.key));
  if (options.timeout) *spec.mutable_timeout() = duration("--timeout", options.timeout);
  if (options.queue_timeout)
    *spec.mutable_queue_timeout() = duration("--queue-timeout", options.queue_timeout);
  if (options.retry_delay)
    *spec.mutable_retry_delay() = duration("--retry-delay", options.retry_delay);
  if (options.delay) *spec.mutable_delay() = duration("--delay", options.delay);
  if (options.at) set_time(*spec.mutable_not_before(), argument("--at", parse_time(*options.at)));
  if (options.attempts == 0U) throw Failure(invalid_argument("--attempts must be at least 1"));
  if (options.attempts) spec.set_max_attempts(*options.attempts);
  if (options.memory || options.cpus || options.processes)
    *spec.mutable_limits() = limits_from(options);
  spec.mutable_after()->Assign(options.after.begin(), options.after.end());
  add_labels(options.labels, *spec.mutable_labels());
  return spec;
}

}  // namespace

SpecMaker::SpecMaker(const JobOptions& options, bool is_personal)
    : overrides_(overrides_from(options)),
      priority_(options.priority),
      handler_(options.handler),
      cwd_(options.cwd),
      env_(variables_from(options.env)) {
  if (handler_ &&
      (options.pool || cwd_ || !env_.empty() || options.shell || overrides_.has_limits())) {
    throw Failure(
        invalid_argument("a handler has its own pool, environment, directory and limits, so a call "
                         "cannot set them"));
  }
  if (handler_) text_argument("the handler's name", *handler_);
  if (options.input) {
    const InputFile file(*options.input);
    input_ = argument("--stdin", attempt([&] {
                        return read_all(file.descriptor(), limits::kDataBytes, file.name());
                      }));
  }
  if (handler_) return;
  if (is_personal) shell_ = this_shell();
  blank_ = complete(v1::JobSpec());
}

SpecMaker::Shell SpecMaker::this_shell() {
  Shell shell;
  std::error_code error;
  shell.directory = std::filesystem::current_path(error);
  if (error)
    throw Failure(invalid_argument("cannot tell the current directory: " + error.message()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::strchr(*entry, '=') > *entry) add_assignment(shell.env, *entry);
  }
  // A shell's notes to itself. They would make a job differ from its own resubmission.
  for (const char* const name : {"_", "OLDPWD", "SHLVL"}) shell.env.erase(name);
  shell.umask = umask(0);
  umask(shell.umask);
  return shell;
}

v1::JobSpec SpecMaker::make(const std::vector<std::string>& argv) const {
  v1::JobSpec spec = blank_;
  if (!std::ranges::all_of(argv, is_utf8)) *spec.mutable_raw_command() = raw_command_of(blank_);
  edit_command(
      spec, [&argv](auto& command) { command.mutable_argv()->Assign(argv.begin(), argv.end()); });
  return spec;
}

v1::JobSpec SpecMaker::make_call(std::string payload) const {
  v1::JobSpec spec;
  spec.mutable_handler()->set_name(*handler_);
  if (input_) payload = *input_;
  spec.mutable_handler()->set_payload(std::move(payload));
  return with_options(std::move(spec));
}

Variables SpecMaker::take_shared_env() {
  Variables env(blank_.command().env().begin(), blank_.command().env().end());
  if (blank_.has_command()) blank_.mutable_command()->clear_env();
  return env;
}

v1::JobSpec SpecMaker::complete(v1::JobSpec spec) const {
  if (spec.has_retry_of()) return spec;
  if (!spec.has_handler()) set_command(spec, complete(raw_command_of(spec)));
  return with_options(std::move(spec));
}

v1::JobSpec SpecMaker::with_options(v1::JobSpec spec) const {
  // Or their seconds and nanos would mix.
  if (overrides_.has_timeout()) spec.clear_timeout();
  if (overrides_.has_queue_timeout()) spec.clear_queue_timeout();
  if (overrides_.has_retry_delay()) spec.clear_retry_delay();
  if (overrides_.due_case() != v1::JobSpec::DUE_NOT_SET) spec.clear_due();
  spec.MergeFrom(overrides_);
  if (spec.has_handler()) {
    // In a file of both kinds, these options are for the commands.
    if (!overrides_.pool().empty()) spec.clear_pool();
    if (overrides_.has_limits()) spec.clear_limits();
  }
  if (priority_) spec.set_priority(*priority_);
  return spec;
}

// Of two variables with one name, the later counts.
v1::RawCommand SpecMaker::complete(v1::RawCommand command) const {
  if (cwd_) command.set_cwd(*cwd_);
  if (input_) command.set_stdin(*input_);
  if (shell_) {
    command.set_cwd(command.cwd().empty() ? shell_->directory : shell_->directory / command.cwd());
    if (!command.has_umask()) command.set_umask(shell_->umask);
  }
  if (shell_ && !command.exact_env()) {
    const auto own = std::move(*command.mutable_env());
    command.clear_env();
    command.set_exact_env(true);
    for (const auto& [name, value] : shell_->env) {
      add_variable(command, name,
                   name == "PWD" && command.cwd() != shell_->directory ? command.cwd() : value);
    }
    command.mutable_env()->MergeFrom(own);
  }
  for (const auto& [name, value] : env_) add_variable(command, name, value);
  return command;
}

}  // namespace poold::ctl
