#include "server/host/service_manager.h"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>

namespace poold::service_manager {
namespace {

using std::chrono::microseconds;

void notify(const std::string& state) { sd_notify(0, state.c_str()); }

}  // namespace

std::optional<Duration> progress_interval() {
  constexpr Duration kLongest = std::chrono::seconds(2);
  if (std::getenv("NOTIFY_SOCKET") == nullptr) return {};
  std::uint64_t watchdog = 0;
  if (sd_watchdog_enabled(0, &watchdog) <= 0) return kLongest;
  return std::min<Duration>(kLongest, microseconds(watchdog) / 4);
}

void report_ready() { notify("READY=1"); }

void report_reloading() { notify("RELOADING=1"); }

void report_stopping(Duration time) {
  notify(fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}",
                     std::chrono::ceil<microseconds>(time).count()));
}

void report_progress(const Measurements& now, const char* phase) {
  std::uint64_t running = 0;
  std::uint64_t queued = 0;
  for (const Measurements::OfPool& pool : now.pools) {
    running += pool.stats.active_count();
    queued += pool.stats.queue_size();
  }
  notify(fmt::format("WATCHDOG=1\nSTATUS={}: {} running, {} queued{}", phase, running, queued,
                     now.disk_is_low ? "; the disk is nearly full" : ""));
}

}  // namespace poold::service_manager
