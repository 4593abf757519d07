#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace poold::ctl {

/// The placeholder that starts at `position`, or nothing. Throws Failure for a positional one.
/// A shell's `${1}` and `${#}` are neither.
[[nodiscard]] std::string_view placeholder_at(std::string_view text, std::size_t position);

[[nodiscard]] bool has_placeholder(std::string_view text);

/// `word` with its placeholders replaced. What replaces one is not looked at again.
[[nodiscard]] std::string fill_in(std::string_view word, std::string_view line,
                                  std::uint64_t number);

}  // namespace poold::ctl
