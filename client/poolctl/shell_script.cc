#include "client/poolctl/shell_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "client/poolctl/interpreters.h"
#include "client/poolctl/placeholder.h"

namespace poold::ctl {
namespace {

// Follows a script's quoting far enough to know how to keep a variable one word, and gathers each
// simple command's words to see whether one of them takes code.
class Binder {
 public:
  explicit Binder(std::string_view script) : script_(script) {}

  ShellScript bind() && {
    while (position_ < script_.size()) {
      if (const std::string_view found = placeholder_at(script_, position_); !found.empty()) {
        refer_to(found);
      } else {
        step();
      }
    }
    while (!levels_.empty()) close_level();

    // Named variables, since a shell function has positional ones of its own.
    std::string prologue;
    for (std::size_t number = 1; number <= bound_.arguments.size(); ++number) {
      prologue += fmt::format("_{0}=${0}; ", number);
    }
    bound_.text.insert(0, prologue);
    return std::move(bound_);
  }

 private:
  // The script itself, or a substitution or subshell within it.
  struct Level {
    char closer = '\0';
    char quote = '\0';
    std::vector<std::string> words{""};
  };

  void refer_to(std::string_view placeholder) {
    auto& known = bound_.arguments;
    const auto number = std::ranges::find(known, placeholder) - known.begin() + 1;
    if (std::cmp_greater(number, known.size())) known.emplace_back(placeholder);
    Level& level = levels_.back();
    const std::string_view before = level.quote == '"' ? "" : level.quote == '\'' ? "'\"" : "\"";
    if (bound_.text.ends_with('$') && level.quote != '\'')
      bound_.text.insert(bound_.text.size() - 1, "\\");
    bound_.text +=
        fmt::format("{}${{_{}}}{}", before, number, std::string(before.rbegin(), before.rend()));
    level.words.back() += placeholder;
    position_ += placeholder.size();
  }

  void step() {
    Level& level = levels_.back();
    const char letter = take();
    const bool expands = level.quote != '\'';
    const bool opens_level =
        letter == '`' || bound_.text.ends_with(level.quote == '\0' ? "(" : "$(");
    if (level.quote != '\0' && letter == level.quote) {
      level.quote = '\0';
    } else if (expands && letter == '\\' && position_ < script_.size()) {
      level.words.back() += take();
    } else if (level.quote == '\0' && letter == level.closer) {
      close_level();
    } else if (expands && opens_level) {
      levels_.push_back({.closer = letter == '(' ? ')' : '`'});
    } else if (level.quote == '\0') {
      step_unquoted(level, letter);
    } else {
      level.words.back() += letter;
    }
  }

  static void step_unquoted(Level& level, char letter) {
    if (letter == '\'' || letter == '"') {
      level.quote = letter;
    } else if (std::string_view(";&|\n").find(letter) != std::string_view::npos) {
      refuse_placeholders_in_code(std::exchange(level.words, {""}));
    } else if (letter != ' ' && letter != '\t') {
      level.words.back() += letter;
    } else if (!level.words.back().empty()) {
      level.words.emplace_back();
    }
  }

  char take() {
    bound_.text += script_[position_];
    return script_[position_++];
  }

  void close_level() {
    refuse_placeholders_in_code(levels_.back().words);
    levels_.pop_back();
  }

  std::string_view script_;
  std::size_t position_ = 0;
  std::vector<Level> levels_{1};
  ShellScript bound_;
};

}  // namespace

ShellScript bind_placeholders(std::string_view script) { return Binder(script).bind(); }

}  // namespace poold::ctl
