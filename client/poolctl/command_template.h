#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace poold::ctl {

/// The arguments that have the shell run these words, joined by spaces.
[[nodiscard]] std::vector<std::string> shell_argv(std::span<const std::string> words);

/// A command with placeholders for a line of input, which never becomes code.
///
///   {}  the line          {.}   without its extension     {#}  the job's number, from 1
///   {/} its last part     {/.}  that without extension    {//} its directory
///
/// If there is none, the line is added as the last argument.
class CommandTemplate {
 public:
  /// With `shell`, the words are joined into a script. Throws Failure for a placeholder in a place
  /// where it would be run, such as the script of `sh -c`.
  CommandTemplate(std::vector<std::string> words, bool shell);

  [[nodiscard]] std::vector<std::string> expand(std::string_view line, std::uint64_t number) const;

 private:
  std::vector<std::string> literal_;  // The first arguments, which have no placeholders.
  std::vector<std::string> words_;
};

}  // namespace poold::ctl
