#pragma once

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <charconv>

#include "base/result.h"
#include "base/text.h"
#include "client/poolctl/options.h"

// The options that subcommands are made of.
namespace poold::ctl {

using App = CLI::App;

/// CLI11 would read 010 as eight, and -1 as the largest unsigned number.
template <class Number>
Number decimal(const std::string& name, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw Failure(invalid_argument(
      fmt::format("{}: {} is {}", name, in_quotes(text),
                  error == std::errc::result_out_of_range ? "out of range"
                  : std::is_signed_v<Number>              ? "not a whole number"
                                                          : "not a whole number of 0 or more")));
}

template <class Number>
CLI::Option* add_number(App& app, const std::string& name, std::optional<Number>& target,
                        const std::string& help) {
  const auto set = [name, &target](const std::string& text) {
    target = decimal<Number>(name, text);
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("N");
}

CLI::Option* add_text(App& app, const std::string& name, const std::string& type, Text& target,
                      const std::string& help);
/// Each is a number, or a range such as 7-9.
CLI::Option* add_ids(App& app, const std::string& name, std::vector<std::uint64_t>& ids,
                     const std::string& help);

void add_global_options(App& app, Options& options);
/// Those that a handler call takes too.
void add_job_options(App& app, JobOptions& job);
void add_command_options(App& app, JobOptions& job);
void add_batch_options(App& app, BatchOptions& batch, JobOptions& job);
void add_filters(App& app, Selection& selection);
void add_resize_options(App& app, ResizeOptions& resize);

}  // namespace poold::ctl
