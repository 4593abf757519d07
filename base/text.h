#pragma once

#include <span>
#include <string>
#include <string_view>

namespace poold {

[[nodiscard]] bool is_utf8(std::string_view text);

/// Valid UTF-8 that cannot steer a terminal or start a log line: control characters, text direction
/// overrides and stray bytes become escapes.
[[nodiscard]] std::string printable(std::string_view text);

/// printable() in single quotes, for a message. Very long text is shortened.
[[nodiscard]] std::string in_quotes(std::string_view text);

[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);

/// "SIGKILL", or "signal 64".
[[nodiscard]] std::string signal_name(int signal);

/// The candidate with the fewest edits from `word`. There must be one.
[[nodiscard]] std::string_view nearest(std::string_view word,
                                       std::span<const std::string_view> candidates);

}  // namespace poold
