#include "client/poolctl/command_template.h"

#include <gmock/gmock.h>

#include "base/result.h"

namespace poold::ctl {
namespace {

using testing::ElementsAre;
using Words = std::vector<std::string>;

Words expand(Words words, std::string_view line) {
  return CommandTemplate(std::move(words), false).expand(line, 7);
}

TEST(CommandTemplate, TheLineIsAppendedWhenThereIsNoPlaceholder) {
  EXPECT_THAT(expand({"jq", "{a: 1}", "${1}"}, "x y"), ElementsAre("jq", "{a: 1}", "${1}", "x y"));
}

TEST(CommandTemplate, PathsComeApartAtTheirLastSlashAndDot) {
  const Words parts{"{.}", "{/}", "{//}", "{/.}", "{#}"};
  EXPECT_THAT(expand(parts, "a.d/b"), ElementsAre("a.d/b", "b", "a.d", "b", "7"));
  EXPECT_THAT(expand(parts, "/b.c.d"), ElementsAre("/b.c", "b.c.d", "/", "b.c", "7"));
  EXPECT_THAT(expand(parts, "./.rc"), ElementsAre("./.rc", ".rc", ".", ".rc", "7"));
}

TEST(CommandTemplate, PositionalPlaceholdersAreRefused) {
  EXPECT_THROW(expand({"cp", "{1}", "{2}"}, "x"), Failure);
  EXPECT_THROW(expand({"cp", "{}", "{1/.}"}, "x"), Failure);
}

TEST(CommandTemplate, APlaceholderInAnInterpretersCodeIsRefused) {
  for (const Words& words : std::vector<Words>{{"sh", "-c", "echo {}"},
                                               {"sh", "-c"},
                                               {"/bin/bash", "-o", "pipefail", "-ec", "cat {.}"},
                                               {"env", "A=1", "dash", "-c", "--", "{}"},
                                               {"su", "someone", "-c", "cat {}"},
                                               {"python3.11", "-c", "open('{}')"},
                                               {"perl", "-e", "1;", "-e", "print '{}'"},
                                               {"perl", "-eprint '{}'"},
                                               {"perl", "-I/usr", "-e", "print '{}'"},
                                               {"perl", "-i", "-pe", "s/a/{}/"},
                                               {"perl", "-e", "print", "{}"},
                                               {"node", "-pe", "'{}'"},
                                               {"bash", "-euco", "pipefail", "echo {}"},
                                               {"bash", "--rcfile", "/dev/null", "-c", "echo {}"},
                                               {"awk", "-vfile=1", "BEGIN{print {}}"},
                                               {"awk", "-F", ",", "/{}/"}}) {
    EXPECT_THROW(expand(words, "x"), Failure) << testing::PrintToString(words);
  }
}

TEST(CommandTemplate, APlaceholderThatIsAnInterpretersDataIsFine) {
  for (const Words& words : std::vector<Words>{{"sh", "-c", "cat \"$1\"", "sh", "{}"},
                                               {"sh", "script.sh", "-c", "{}"},
                                               {"python3", "tool.py", "-c", "{}"},
                                               {"perl", "-ne", "print", "--", "{}"},
                                               {"python3", "-c", "print(1)", "{}"},
                                               {"awk", "-v", "name={}", "{print name}", "{}"},
                                               {"awk", "-f", "program.awk", "{}"},
                                               {"wc", "-c", "{}"}}) {
    EXPECT_EQ(expand(words, "x").back(), "x");
  }
}

TEST(CommandTemplate, AShellScriptGetsTheLineAsAnArgument) {
  EXPECT_THAT(CommandTemplate({"mv {} '{.}.old' \"{}\""}, true).expand("$(a).b", 1),
              ElementsAre("/bin/sh", "-c", R"(_1=$1; _2=$2; mv "${_1}" ''"${_2}"'.old' "${_1}")",
                          "sh", "$(a).b", "$(a)"));
}

TEST(CommandTemplate, AShellScriptMayNotHandTheLineOnAsCode) {
  for (const char* script :
       {"true; sh -c \"echo {}\"", "eval echo {}", "if true; then A=1 eval echo {}; fi",
        "trap 'echo {}' EXIT", "echo start;", "echo # note", "echo $(( {} + 1 ))",
        "cat <<END\n{}\nEND", "echo $(bash -c 'cat {}')"}) {
    EXPECT_THROW(CommandTemplate({script}, true), Failure) << script;
  }
}

}  // namespace
}  // namespace poold::ctl
