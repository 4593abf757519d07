#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace poold::ctl {

/// A script in which each placeholder has become a reference to one of its arguments.
///
/// The shell does not parse what a variable expands to. So a line cannot become code, even where
/// the script's quoting is too clever to be followed here.
struct ShellScript {
  std::string text;
  std::vector<std::string> arguments;  ///< The placeholders, in order.
};

/// A script without placeholders gets `{}` at its end. Throws Failure for one that stands where it
/// would be run, or could not be kept one word.
[[nodiscard]] ShellScript bind_placeholders(std::string_view script);

}  // namespace poold::ctl
