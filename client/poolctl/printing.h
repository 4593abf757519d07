#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "poold/v1/job_service.pb.h"

namespace poold::ctl {

inline constexpr std::string_view kEraseLine = "\033[K";

/// Writes to stdout, unbuffered. If its reader has gone, poolctl dies quietly of SIGPIPE.
void print(std::string_view text);
void print_to_stderr(std::string_view text);
/// Whether the last text printed to a terminal ended its line.
[[nodiscard]] bool at_start_of_line();
/// One line on stderr, with the program's name.
void complain(std::string_view message);

/// One line, with the .proto files' names, and default values included.
[[nodiscard]] std::string json_line(const google::protobuf::Message& message);

/// A job's stdout to stdout, and its stderr to stderr.
void print_output(const v1::ReadOutputResponse& piece);

/// Lines up columns. They only ever widen, so rows can be printed as they come.
class Table {
 public:
  using Row = std::vector<std::string>;

  /// Makes the cells printable.
  void add(Row row);
  /// The rows added since the last time.
  void flush();

 private:
  std::vector<std::size_t> widths_;
  std::vector<Row> rows_;
};

}  // namespace poold::ctl
