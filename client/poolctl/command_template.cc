#include "client/poolctl/command_template.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "client/poolctl/interpreters.h"
#include "client/poolctl/placeholder.h"
#include "client/poolctl/shell_script.h"

namespace poold::ctl {

std::vector<std::string> shell_argv(std::span<const std::string> words) {
  return {"/bin/sh", "-c", fmt::format("{}", fmt::join(words, " "))};
}

CommandTemplate::CommandTemplate(std::vector<std::string> words, bool shell) {
  if (!shell) {
    if (std::ranges::count_if(words, has_placeholder) == 0) words.emplace_back("{}");
    refuse_placeholders_in_code(words);
    words_ = std::move(words);
    return;
  }
  literal_ = shell_argv(words);
  ShellScript script = bind_placeholders(literal_.back());
  literal_.back() = std::move(script.text);
  literal_.emplace_back("sh");  // Its $0.
  words_ = std::move(script.arguments);
}

std::vector<std::string> CommandTemplate::expand(std::string_view line,
                                                 std::uint64_t number) const {
  std::vector<std::string> argv = literal_;
  for (const std::string& word : words_) argv.push_back(fill_in(word, line, number));
  return argv;
}

}  // namespace poold::ctl
