#include <sys/mman.h>

#include <algorithm>

#include "base/files.h"
#include "client/poolctl/command_template.h"
#include "client/poolctl/line_reader.h"
#include "fuzz.h"

namespace {

std::vector<std::string> lines_of(std::string_view input) {
  const poold::FileDescriptor memory(memfd_create("input", MFD_CLOEXEC));
  poold::write_all(memory.get(), input, "input");
  const poold::ctl::InputFile file("/proc/self/fd/" + std::to_string(memory.get()));
  poold::ctl::LineReader reader(file, '\n', 200);
  std::vector<std::string> lines;
  while (reader.read_more({})) {
    while (std::optional<std::string> line = reader.next()) lines.push_back(*line);
  }
  return lines;
}

}  // namespace

// The lines are the words of a template, and a shell's script must not depend on what fills it in.
void poold::fuzz(std::string_view input) {
  Result<std::vector<std::string>> words = attempt([input] { return lines_of(input); });
  if (!accepted(words) || words->empty()) return;
  require(std::ranges::none_of(words.value(), [](const std::string& line) {
    return line.empty() || line.find_first_of("\r\n") != std::string::npos;
  }));
  for (const bool shell : {false, true}) {
    Result<ctl::CommandTemplate> command =
        attempt([&] { return ctl::CommandTemplate(words.value(), shell); });
    if (!accepted(command)) continue;
    const std::vector<std::string> one = command->expand("a", 1);
    const std::vector<std::string> other = command->expand(input, 2);
    require(one.size() == other.size() && (!shell || one[2] == other[2]));
  }
}
