#include "server/run/launcher/charter.h"

#include <cstdlib>

namespace poold::shim {

std::vector<std::string> Charter::to_arguments() const {
  std::vector<std::string> arguments{std::to_string(open_files), cgroup};
  for (const auto& [uid, groups] : accounts) {
    std::string& numbers = arguments.emplace_back(std::to_string(uid));
    for (const gid_t group : groups) numbers += " " + std::to_string(group);
  }
  return arguments;
}

Charter Charter::from_arguments(std::span<char*> arguments) {
  constexpr int kDecimal = 10;
  Charter charter{.open_files = std::strtoull(arguments[0], nullptr, kDecimal),
                  .cgroup = arguments[1],
                  .accounts = {}};
  for (char* numbers : arguments.subspan(2)) {
    std::vector<gid_t>& groups = charter.accounts[std::strtoul(numbers, &numbers, kDecimal)];
    while (*numbers == ' ') groups.push_back(std::strtoul(numbers + 1, &numbers, kDecimal));
  }
  return charter;
}

}  // namespace poold::shim
