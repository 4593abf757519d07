// The resident handler of the benchmark.

#include "examples/handlers/poold_handler.h"

int main() {  // NOLINT(bugprone-exception-escape): a handler that dies is replaced.
  poold_handler::serve([](std::string_view payload) { return std::string(payload); });
}
