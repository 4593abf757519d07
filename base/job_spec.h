#pragma once

#include <map>
#include <string>

#include "poold/v1/job.pb.h"

// Questions about the API's job messages that both sides ask.
namespace poold {

using Variables = std::map<std::string, std::string>;

[[nodiscard]] inline bool is_final(v1::JobState state) { return state >= v1::JOB_STATE_SUCCEEDED; }

[[nodiscard]] inline bool is_variable_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("=\0", 2)) == std::string_view::npos;
}

/// Calls `visit` with the spec's Command or RawCommand, whose fields have the same names.
template <class Visitor>
decltype(auto) visit_command(const v1::JobSpec& spec, Visitor&& visit) {
  return spec.has_raw_command() ? visit(spec.raw_command()) : visit(spec.command());
}

template <class Visitor>
decltype(auto) edit_command(v1::JobSpec& spec, Visitor&& edit) {
  return spec.has_raw_command() ? edit(*spec.mutable_raw_command()) : edit(*spec.mutable_command());
}

/// A command's stdin, or a handler's payload.
inline std::string& input_of(v1::JobSpec& spec) {
  if (spec.has_handler()) return *spec.mutable_handler()->mutable_payload();
  return *edit_command(spec, [](auto& command) { return command.mutable_stdin(); });
}

/// Adds a variable to either kind of command.
inline void add_variable(v1::Command& command, std::string_view name, std::string_view value) {
  (*command.mutable_env())[std::string(name)] = value;
}

inline void add_variable(v1::RawCommand& command, std::string_view name, std::string_view value) {
  command.add_env()->append(name).append("=").append(value);
}

}  // namespace poold
