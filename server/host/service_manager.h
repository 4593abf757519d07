#pragma once

#include <optional>

#include "base/units.h"
#include "server/jobs/measurements.h"

// What the daemon tells systemd. Without one, these do nothing.
namespace poold::service_manager {

/// How often to call report_progress(). Nothing if nobody is listening.
[[nodiscard]] std::optional<Duration> progress_interval();

/// Also after each reload.
void report_ready();
void report_reloading();
/// It will need up to this long.
void report_stopping(Duration time);

/// Pets the watchdog, and sets the status line. `now` must have come through the threads that
/// handle calls and commit jobs, or this would vouch for a daemon that is stuck.
void report_progress(const Measurements& now, const char* phase);

}  // namespace poold::service_manager
