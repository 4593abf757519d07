#include "client/poolctl/printing.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/files.h"
#include "base/limits.h"
#include "base/result.h"

namespace poold::ctl {
namespace {

bool line_is_open = false;
Gathering* gathering = nullptr;

void write_or_die(int descriptor, std::string_view text, std::string_view name) {
  static const std::array kIsTerminal{false, isatty(STDOUT_FILENO) != 0,
                                      isatty(STDERR_FILENO) != 0};
  write_all(descriptor, text, name);
  if (kIsTerminal[descriptor] && !text.empty()) {
    line_is_open = !text.ends_with('\n') && !text.ends_with('\r') && text != kEraseLine;
  }
}

}  // namespace

Gathering::Gathering() { gathering = this; }

Gathering::~Gathering() {
  gathering = nullptr;
  std::ignore = attempt([this] { flush(); });  // Another error is on its way.
}

void Gathering::add(std::string_view text) {
  constexpr std::size_t kMostBytes = 64 * kKiB;
  if (text_.size() + text.size() > kMostBytes) flush();
  if (text.size() > kMostBytes) return write_or_die(STDOUT_FILENO, text, "stdout");
  text_ += text;
}

void Gathering::flush() { write_or_die(STDOUT_FILENO, std::exchange(text_, {}), "stdout"); }

void print(std::string_view text) {
  if (gathering != nullptr) return gathering->add(text);
  write_or_die(STDOUT_FILENO, text, "stdout");
}

void print_to_stderr(std::string_view text) {
  if (text.empty()) return;
  if (gathering != nullptr) gathering->flush();  // The two may be one terminal or file.
  write_or_die(STDERR_FILENO, text, "stderr");
}

bool at_start_of_line() { return !line_is_open; }

void complain(std::string_view message) {
  // If stderr is broken, the exit status is all that is left to tell.
  std::ignore = attempt([&] { print_to_stderr(fmt::format("poolctl: {}\n", message)); });
}

void print_output(const v1::ReadOutputResponse& piece) {
  (piece.stream() == v1::OUTPUT_STREAM_STDERR ? print_to_stderr : print)(piece.data());
}

Result<bool> print_result(const Client& client, const v1::Job& job, char end) {
  print(job.result());
  bool has_end = job.result().ends_with(end);
  if (job.result().size() == job.stdout_bytes()) return has_end;
  v1::ReadOutputRequest request;
  request.set_id(job.id());
  const Result<> read = client.read_output(request, [&](const v1::ReadOutputResponse& piece) {
    print(piece.data());
    if (!piece.data().empty()) has_end = piece.data().ends_with(end);
  });
  if (!read) return read.error();
  return has_end;
}

}  // namespace poold::ctl
