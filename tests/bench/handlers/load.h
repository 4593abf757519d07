#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

// Load generators. Each runs `jobs` echoes, checks every result, and returns when the last is in.
namespace poold::bench {

struct Load {
  std::string address;  ///< 127.0.0.1:PORT.
  std::size_t jobs = 0;
  std::size_t bytes = 0;
  std::size_t at_once = 0;  ///< The most that are unfinished.
  std::string option;       ///< poold's handler, or the number of a peer's workers.

  /// It starts with the number, so no two are alike.
  [[nodiscard]] std::string payload(std::size_t number) const {
    std::string text = std::to_string(number);
    text.resize(bytes, 'x');
    return text;
  }
};

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// poold.cc. The token is in POOLD_TOKEN.
void stream(const Load& load);
void futures(const Load& load);
void run(const Load& load);
/// Expects every call to be rejected.
void reject(const Load& load);
/// Serves until it is killed, and rejects every call: all that gRPC itself costs.
void bare_server(const Load& load);

// peers.cc
void gearman(const Load& load);
void beanstalk(const Load& load);

}  // namespace poold::bench
