#include "client/poolctl/interpreters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/result.h"
#include "base/text.h"
#include "client/poolctl/placeholder.h"

namespace poold::ctl {
namespace {

using Words = std::span<const std::string>;

// Where a program takes code on its command line.
enum class Code {
  kAfterOption,   // sh -c CODE
  kFirstOperand,  // awk CODE, unless one of the options names a file instead
  kEverywhere,    // eval CODE CODE
};

struct Interpreter {
  std::string_view names;
  Code code;
  std::string_view option_letters;
  std::string_view options_with_values;  // Others, which would hide the options after them.
};

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {" sh ash bash csh dash fish ksh mksh rbash tcsh yash zsh ", Code::kAfterOption, "c", "oO"},
    {" su runuser flock script ", Code::kAfterOption, "c", "*"},
    {" python pypy ", Code::kAfterOption, "c", "WX"},
    {" perl ruby lua Rscript ", Code::kAfterOption, "eE", "Ir"},
    {" node nodejs ", Code::kAfterOption, "ep", "r"},
    {" php ", Code::kAfterOption, "r", "d"},
    {" awk gawk mawk nawk ", Code::kFirstOperand, "f", "Fv"},
    {" eval ", Code::kEverywhere, "", ""},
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

bool is_option(std::string_view word) { return word.starts_with('-') || word.starts_with('+'); }

bool has_option(std::string_view word, std::string_view letters) {
  if (word.starts_with("--")) {
    return word.starts_with("--command") || word.starts_with("--eval") ||
           word.starts_with("--print");
  }
  return word.starts_with('-') && word.find_first_of(letters) != std::string_view::npos;
}

bool takes_code(const Interpreter& interpreter, Words arguments) {
  if (interpreter.code == Code::kEverywhere) return std::ranges::any_of(arguments, has_placeholder);
  bool operand_is_code = interpreter.code == Code::kFirstOperand;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string& word = arguments[index];
    if (is_option(word)) {
      if (has_option(word, interpreter.option_letters)) {
        operand_is_code = interpreter.code == Code::kAfterOption;
        if (operand_is_code && has_placeholder(word)) return true;  // perl -eCODE
      } else if (!word.starts_with("--") &&
                 interpreter.options_with_values.find(word.back()) != std::string_view::npos) {
        ++index;
      }
    } else if (operand_is_code) {
      if (has_placeholder(word)) return true;
      // Perl and its kin take any number of these. To a shell, the rest are arguments.
      if (interpreter.option_letters == "c" || interpreter.code == Code::kFirstOperand) break;
      operand_is_code = false;
    } else if (interpreter.options_with_values != "*") {
      break;  // A script's file: what follows is its own.
    }
  }
  return false;
}

}  // namespace

void refuse_placeholders_in_code(Words command) {
  for (std::size_t index = 0; index < command.size(); ++index) {
    const Interpreter* const interpreter = interpreter_named(command[index]);
    if (interpreter == nullptr || (interpreter->code == Code::kEverywhere && index > 0)) continue;
    if (takes_code(*interpreter, command.subspan(index + 1))) {
      throw Failure(invalid_argument(fmt::format(
          "each line would become code for {}; use --shell, which keeps it one quoted word, or put "
          "{{}} after the script as an argument of its own",
          in_quotes(command[index]))));
    }
  }
}

}  // namespace poold::ctl
