// poold with one more handler, which runs inside it: `echo 91 | poolctl call factor` prints 7 13.

#include <poold/server.h>

#include <charconv>
#include <cstdint>
#include <stdexcept>

std::string factor(std::string_view payload, const std::stop_token& stop) {
  std::uint64_t rest = 0;
  std::from_chars(payload.data(), payload.data() + payload.size(), rest);
  if (rest < 2) throw std::invalid_argument("expected a number above 1");
  std::string factors;
  for (std::uint64_t divisor = 2; divisor <= rest / divisor && !stop.stop_requested();) {
    if (rest % divisor != 0) {
      ++divisor;
    } else {
      factors += std::to_string(divisor) + ' ';
      rest /= divisor;
    }
  }
  return factors + std::to_string(rest);
}

int main(int argc, char** argv) {
  return poold::serve(argc, argv, {{.name = "factor", .function = factor, .idempotent = true}});
}
