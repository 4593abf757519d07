// Sorts the lines of each payload. To build it: g++ -std=c++20 -O2 sort_lines.cc -o sort_lines

#include <algorithm>
#include <sstream>
#include <vector>

#include "poold_handler.h"

int main() {  // NOLINT(bugprone-exception-escape): a handler that dies is replaced.
  poold_handler::serve([](std::string_view text) {
    std::vector<std::string> lines;
    std::istringstream input{std::string(text)};
    for (std::string line; std::getline(input, line);) lines.push_back(line);
    std::ranges::sort(lines);
    std::string sorted;
    for (const std::string& line : lines) sorted += line + '\n';
    return sorted;
  });
}
