#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "client/poolctl/arguments.h"

namespace poold::ctl {

/// Splits input into lines as people save them: CRLF, a byte-order mark, blank lines and a missing
/// last newline make no difference. NUL-separated input is taken as it is, but for empty items.
class LineReader {
 public:
  LineReader(const InputFile& file, char separator, std::size_t longest_line);

  /// The next line that has been read in whole, if any. It never blocks.
  std::optional<std::string> next();

  /// Blocks until there is more input. False at its end, or once `stop` is requested.
  bool read_more(const std::stop_token& stop);

  /// Of the line that was last returned, or that a Failure is about. The first is 1.
  [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

 private:
  [[nodiscard]] std::string_view cleaned(std::string_view line) const;

  const InputFile& file_;
  const char separator_;
  const std::size_t longest_line_;
  FileDescriptor stopped_;
  std::string buffer_;
  std::size_t start_ = 0;     // Of the next line.
  std::size_t searched_ = 0;  // No separator lies between start_ and here.
  std::uint64_t line_number_ = 0;
  bool ended_ = false;
};

}  // namespace poold::ctl
