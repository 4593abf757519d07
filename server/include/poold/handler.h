#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

namespace poold {

/// Turns a payload into a result of up to 16 MiB. What it throws fails the job, with that message.
///
/// Several workers may be in it at once. Nothing can interrupt it, so after a cancellation or a
/// timeout it must notice `stop` and return, with anything.
using HandlerFunction =
    std::function<std::string(std::string_view payload, const std::stop_token& stop)>;

/// A handler that runs inside the daemon. `[handlers.NAME]` in the config file sizes its pool.
struct Handler {
  std::string name;
  HandlerFunction function;
  /// Whether a job may safely be run again after a crash, which also lets it start sooner.
  bool idempotent = false;
};

}  // namespace poold
