#pragma once

#include <optional>

#include "base/result.h"
#include "base/units.h"
#include "client/endpoint.h"
#include "poold/deadline.h"

namespace poold {

/// What a submission does when its pool is saturated.
enum class WhenFull {
  kBackOff,  ///< Comes again when the daemon says to, for as long as the client has patience.
  kWait,     ///< Waits in the daemon's line, for as long as it takes.
  kFail,     ///< Gives POOL_SATURATED.
};

/// How long to wait after a refusal: what the daemon has asked for and up to half as much again, so
/// that clients spread out. Nothing if it is not to be tried again.
[[nodiscard]] std::optional<Duration> back_off(const Error& refusal, WhenFull when_full,
                                               Deadline give_up_at);

/// How long a client goes on trying to reach a daemon that has gone. Each outage gets all of it.
class Patience {
 public:
  static constexpr std::chrono::seconds kDefault{60};

  Patience(Duration limit, const Endpoint& endpoint);

  /// Pauses, and returns true, if the error is an outage that has not yet lasted too long.
  bool try_again_after(const Error& error);

  /// The daemon has been heard from, so the next outage is a new one.
  void renew() { renewed_ = true; }

 private:
  Duration limit_;
  Duration longest_failing_try_;
  bool renewed_ = true;
  Deadline last_try_;
  Deadline give_up_at_;
};

[[nodiscard]] inline bool is_outage(const Error& error) {
  return error.reason() == v1::ERROR_REASON_UNREACHABLE ||
         error.reason() == v1::ERROR_REASON_SHUTTING_DOWN ||
         error.reason() == v1::ERROR_REASON_STORE_UNAVAILABLE;
}

}  // namespace poold
