#pragma once

#include <grpcpp/alarm.h>

#include <functional>
#include <memory>
#include <utility>

#include "base/units.h"
#include "server/rpc/call.h"

namespace poold::rpc {

/// A wait on the loop, which ends with its call at the latest.
class Timer {
 public:
  explicit Timer(Call& call) : call_(call) {
    call.on_done([alarm = alarm_] { alarm->cut_short(); });
  }

  [[nodiscard]] bool pending() const { return alarm_->ringing.pending(); }

  /// Needs !pending(). Runs `next` after `delay`, if the call is still open.
  void start(Duration delay, std::function<void()> next) {
    const gpr_timespec time = gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                           gpr_time_from_nanos(delay.count(), GPR_TIMESPAN));
    alarm_->clock.Set(call_.loop().queue(), time,
                      alarm_->ringing.then([alarm = alarm_, call = call_.shared_from_this(),
                                            next = std::move(next)](bool) {
                        if (call->is_open()) next();
                      }));
  }

  /// Has `next` run without further delay.
  void cut_short() { alarm_->cut_short(); }

 private:
  struct Alarm {
    void cut_short() {
      if (ringing.pending()) clock.Cancel();
    }

    grpc::Alarm clock;
    Operation ringing;
  };

  Call& call_;
  std::shared_ptr<Alarm> alarm_ = std::make_shared<Alarm>();
};

}  // namespace poold::rpc
