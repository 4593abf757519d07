#pragma once

#include <string>
#include <string_view>

#include "client/client.h"
#include "client/poolctl/json.h"
#include "poold/v1/job_service.pb.h"

namespace poold::ctl {

inline constexpr std::string_view kEraseLine = "\033[K";

/// Writes to stdout, unbuffered. If its reader has gone, poolctl dies quietly of SIGPIPE.
void print(std::string_view text);
void print_to_stderr(std::string_view text);
/// While one exists, what is printed to stdout is gathered into fewer writes. For one thread.
class Gathering {
 public:
  Gathering();
  ~Gathering();
  Gathering(const Gathering&) = delete;
  Gathering& operator=(const Gathering&) = delete;

  void add(std::string_view text);
  void flush();

 private:
  std::string text_;
};

/// Whether the last text printed to a terminal ended its line.
[[nodiscard]] bool at_start_of_line();
/// One line on stderr, with the program's name.
void complain(std::string_view message);

/// A job's stdout to stdout, and its stderr to stderr.
void print_output(const v1::ReadOutputResponse& piece);

/// Prints a handler's result, fetching it if the job came without it. True if it ends with `end`.
Result<bool> print_result(const Client& client, const v1::Job& job, char end = '\n');

}  // namespace poold::ctl
