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

/// Throws Failure if the script hands a placeholder to another interpreter as code.
[[nodiscard]] ShellScript bind_placeholders(std::string_view script);

}  // namespace poold::ctl
