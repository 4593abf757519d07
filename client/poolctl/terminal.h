#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace poold::ctl {

struct TerminalSize {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// Nothing unless the descriptor is a terminal.
[[nodiscard]] std::optional<TerminalSize> terminal_size(int descriptor);

/// By their numbers in the terminal's escapes.
enum class Style {
  kPlain = 0,
  kBold = 1,
  kFaint = 2,
  kRed = 31,
  kGreen = 32,
  kYellow = 33,
  kCyan = 36
};

/// For stdout. It stays plain unless that is a terminal which has colours, and NO_COLOR is not set.
[[nodiscard]] std::string styled(std::string_view text, Style style);

// These take what printable() gives.

/// In columns.
[[nodiscard]] std::size_t width_of(std::string_view text);
/// With an ellipsis in place of what does not fit.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t columns);

/// A bar of which this share, from 0 to 1, is filled.
[[nodiscard]] std::string bar(double share, std::size_t columns);

}  // namespace poold::ctl
