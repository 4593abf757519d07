#include "client/poolctl/printing.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/files.h"
#include "base/result.h"
#include "base/text.h"

namespace poold::ctl {
namespace {

bool line_is_open = false;

void write_or_die(int descriptor, std::string_view text, std::string_view name) {
  [[maybe_unused]] static const auto kInherited = std::signal(SIGPIPE, SIG_DFL);
  static const std::array kIsTerminal{false, isatty(STDOUT_FILENO) != 0,
                                      isatty(STDERR_FILENO) != 0};
  write_all(descriptor, text, name);
  if (kIsTerminal[descriptor] && !text.empty()) {
    line_is_open = !text.ends_with('\n') && !text.ends_with('\r') && text != kEraseLine;
  }
}

}  // namespace

void print(std::string_view text) { write_or_die(STDOUT_FILENO, text, "stdout"); }

void print_to_stderr(std::string_view text) { write_or_die(STDERR_FILENO, text, "stderr"); }

bool at_start_of_line() { return !line_is_open; }

void complain(std::string_view message) {
  // If stderr is broken, the exit status is all that is left to tell.
  std::ignore = attempt([&] { print_to_stderr(fmt::format("poolctl: {}\n", message)); });
}

std::string json_line(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok())
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, printable(status.ToString())));
  return json + '\n';
}

void print_output(const v1::ReadOutputResponse& piece) {
  (piece.stream() == v1::OUTPUT_STREAM_STDERR ? print_to_stderr : print)(piece.data());
}

void Table::add(Row row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column] = printable(row[column]);
    widths_[column] = std::max(widths_[column], row[column].size());
  }
  rows_.push_back(std::move(row));
}

void Table::flush() {
  std::string text;
  for (const Row& row : std::exchange(rows_, {})) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      text += fmt::format("{:{}}  ", row[column], widths_[column]);
    }
    text += row.back() + '\n';
  }
  print(text);
}

}  // namespace poold::ctl
