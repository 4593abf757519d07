#include "client/poolctl/shell_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/result.h"
#include "client/poolctl/interpreters.h"
#include "client/poolctl/placeholder.h"

namespace poold::ctl {
namespace {

// Whether the name of a command may still be to come after this word.
bool precedes_command(std::string_view word) {
  constexpr std::string_view kWords =
      "  ! { builtin command do elif else exec if then time until while ";
  return kWords.find(fmt::format(" {} ", word)) != std::string_view::npos ||
         word.find('=') != std::string_view::npos;
}

// Follows a script's quoting far enough to know how to keep a variable one word, and gathers each
// simple command's words to see whether one of them takes code.
class Binder {
 public:
  Binder(std::string_view script, bool appended) : script_(script), appended_(appended) {}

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
    bool is_arithmetic = false;
    std::vector<std::string> words{""};
  };

  void require_a_word_here() const {
    const auto refuse = [](const char* problem) { throw Failure(invalid_argument(problem)); };
    if (has_here_document_ || std::ranges::any_of(levels_, &Level::is_arithmetic)) {
      refuse(
          "a placeholder cannot be in $(( )) or after <<; set a variable to it first, as in x={}");
    }
    if (appended_ && std::ranges::all_of(levels_.back().words, precedes_command)) {
      refuse("each line would be run as a command of its own; put {} where the line belongs");
    }
  }

  static void check_command(std::span<const std::string> words) {
    const auto command = std::ranges::find_if_not(words, precedes_command);
    const bool takes_code =
        command != words.end() && (*command == "eval" || *command == "trap" || *command == "alias");
    if (takes_code && std::any_of(command, words.end(), has_placeholder)) refuse_as_code(*command);
    refuse_placeholders_in_code(words);
  }

  void skip_comment() {
    while (position_ < script_.size() && script_[position_] != '\n') take();
    if (appended_ && position_ == script_.size()) {
      throw Failure(
          invalid_argument("the script ends in a comment; put {} where the line belongs"));
    }
  }

  void refer_to(std::string_view placeholder) {
    require_a_word_here();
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
      levels_.push_back(
          {.closer = letter == '(' ? ')' : '`', .is_arithmetic = bound_.text.ends_with("((")});
    } else if (level.quote == '\0') {
      step_unquoted(level, letter);
    } else {
      level.words.back() += letter;
    }
  }

  void step_unquoted(Level& level, char letter) {
    has_here_document_ |= bound_.text.ends_with("<<") && !level.is_arithmetic;
    if (letter == '#' && level.words.back().empty()) {
      skip_comment();
    } else if (letter == '\'' || letter == '"') {
      level.quote = letter;
    } else if (std::string_view(";&|\n").find(letter) != std::string_view::npos &&
               !bound_.text.ends_with(">&")) {
      check_command(std::exchange(level.words, {""}));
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
    check_command(levels_.back().words);
    levels_.pop_back();
  }

  std::string_view script_;
  bool appended_;
  bool has_here_document_ = false;
  std::size_t position_ = 0;
  std::vector<Level> levels_{1};
  ShellScript bound_;
};

}  // namespace

ShellScript bind_placeholders(std::string_view script) {
  if (has_placeholder(script)) return Binder(script, false).bind();
  return Binder(std::string(script.substr(0, script.find_last_not_of(" \t\n") + 1)) + " {}", true)
      .bind();
}

}  // namespace poold::ctl
