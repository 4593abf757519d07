#include "client/poolctl/interpreters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/result.h"
#include "base/text.h"
#include "client/poolctl/placeholder.h"

namespace poold::ctl {
namespace {

using Words = std::span<const std::string>;

enum class Syntax {
  kShell,   // sh -c OPTION... CODE ARGUMENT...
  kPython,  // python -c CODE ARGUMENT...
  kPerl,    // perl -e CODE -e CODE OPTION... ARGUMENT...
  kSu,      // su OPERAND -c CODE
  kAwk,     // awk CODE ARGUMENT..., unless an option names a file of it
};

struct Interpreter {
  std::string_view names;
  Syntax syntax;
  std::string_view code_letters;
  std::string_view value_letters;  // Its other options that take a value.
};

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {" sh ash bash csh dash fish ksh mksh rbash tcsh yash zsh ", Syntax::kShell, "c", "oO"},
    {" su runuser flock script ", Syntax::kSu, "c", ""},
    {" python pypy ", Syntax::kPython, "c", "WX"},
    {" perl ruby lua Rscript ", Syntax::kPerl, "eE", "CFIMimr"},
    {" node nodejs ", Syntax::kPerl, "ep", "r"},
    {" php ", Syntax::kPerl, "r", "cd"},
    {" awk gawk mawk nawk ", Syntax::kAwk, "e", "FWfv"},
});

const Interpreter* interpreter_named(std::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  program = program.substr(0, program.find_last_not_of("0123456789.") + 1);  // python3.11
  const std::string name = fmt::format(" {} ", program);
  const auto* const found = std::ranges::find_if(kInterpreters, [&name](const Interpreter& known) {
    return known.names.find(name) != std::string_view::npos;
  });
  return found == kInterpreters.end() ? nullptr : found;
}

// Reads an interpreter's arguments from left to right, as it would.
class Reading {
 public:
  Reading(const Interpreter& interpreter, Words arguments)
      : interpreter_(interpreter), rest_(arguments), operand_is_code_(is(Syntax::kAwk)) {}

  bool finds_placeholder_in_code() {
    while (!rest_.empty() && !found_ && !done_) {
      const std::string_view word = take();
      if (word == "--") {
        options_ended_ = true;
      } else if (options_ended_ || !(word.starts_with('-') || word.starts_with('+'))) {
        read_operand(word);
      } else if (word.starts_with("--")) {
        read_long_option(word);
      } else {
        read_letters(word.substr(1));
      }
    }
    return found_;
  }

 private:
  [[nodiscard]] bool is(Syntax syntax) const { return interpreter_.syntax == syntax; }

  std::string_view take() {
    if (rest_.empty()) return {};
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  void read_code(std::string_view attached) {
    found_ = has_placeholder(attached.empty() ? take() : attached);
    has_code_ = true;
    operand_is_code_ = false;
    done_ = is(Syntax::kPython);
  }

  void read_operand(std::string_view word) {
    // After -e, a line that starts with -e would be more code.
    const bool could_be_option =
        has_code_ && is(Syntax::kPerl) && !options_ended_ && !placeholder_at(word, 0).empty();
    found_ = could_be_option || (operand_is_code_ && has_placeholder(word));
    done_ = !is(Syntax::kSu) && !after_long_option_;  // Or this may have been that option's value.
    after_long_option_ = false;
  }

  void read_long_option(std::string_view word) {
    const std::size_t equals = std::min(word.find('='), word.size());
    const std::string_view name = word.substr(2, equals - 2);
    if (name == "command" || name == "eval" || name == "print" || name == "source") {
      read_code(word.substr(equals));
    } else {
      after_long_option_ = equals == word.size();
    }
  }

  void read_letters(std::string_view letters) {
    for (std::size_t index = 0; index < letters.size(); ++index) {
      const bool is_code = interpreter_.code_letters.find(letters[index]) != std::string_view::npos;
      const bool has_value =
          interpreter_.value_letters.find(letters[index]) != std::string_view::npos;
      if (is(Syntax::kShell)) {
        operand_is_code_ |= is_code;
        if (has_value) take();
      } else if (is_code) {
        const std::string_view attached = letters.substr(index + 1);
        return read_code(attached == "e" ? "" : attached);  // node -pe CODE
      } else if (has_value) {
        operand_is_code_ &= letters[index] != 'f';
        const bool is_next_word =
            index + 1 == letters.size() && !rest_.empty() && !rest_.front().starts_with('-');
        if (is_next_word) take();
        return;
      }
    }
  }

  const Interpreter& interpreter_;
  Words rest_;
  bool operand_is_code_;
  bool has_code_ = false;
  bool options_ended_ = false;
  bool after_long_option_ = false;
  bool found_ = false;
  bool done_ = false;
};

}  // namespace

void refuse_as_code(std::string_view runner) {
  throw Failure(invalid_argument(
      fmt::format("each line could become code for {}; pass {{}} to the script as an argument of "
                  "its own, after "
                  "-- for perl and its kin, or use --shell, which keeps it one quoted word",
                  in_quotes(runner))));
}

void refuse_placeholders_in_code(Words command) {
  for (std::size_t index = 0; index < command.size(); ++index) {
    const Interpreter* const interpreter = interpreter_named(command[index]);
    if (interpreter != nullptr &&
        Reading(*interpreter, command.subspan(index + 1)).finds_placeholder_in_code()) {
      refuse_as_code(command[index]);
    }
  }
}

}  // namespace poold::ctl
