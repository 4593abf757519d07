#include "client/poolctl/lookout.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "base/sleep.h"
#include "base/text.h"
#include "client/poolctl/exit_status.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

std::optional<std::string> why_stalled(const v1::PoolStats& pool) {
  if (pool.queue_size() + pool.active_count() == 0) return {};
  const std::string name = in_quotes(pool.name());
  if (!pool.problem().empty())
    return fmt::format("waiting for {}: {}", name, printable(pool.problem()));
  if (pool.paused() && pool.queue_size() > 0)
    return fmt::format("{} is paused; poolctl resume starts it", name);
  return {};
}

}  // namespace

void warn_if_doomed(const Client& client, const v1::Job& job) {
  for (const std::uint64_t id : job.waiting_for()) {
    Result<v1::Job> needed = client.get(id);
    if (!needed || !is_final(needed->state()) || needed->state() == v1::JOB_STATE_SUCCEEDED)
      continue;
    return complain(fmt::format("job {} is cancelled: it is to run after job {}, which ended as {}",
                                job.id(), id, name_of(needed->state())));
  }
}

std::jthread look_out(const Client& client, const JobOptions& job,
                      std::function<void(const std::string&)> say) {
  if (isatty(STDERR_FILENO) == 0) return {};
  std::string pool = job.handler.value_or(job.pool.value_or(std::string(kDefaultPool)));
  return std::jthread(
      [&client, pool = std::move(pool), say = std::move(say)](const std::stop_token& stop) {
        while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
          Result<v1::Stats> stats = client.stats({.pool = pool});
          if (const auto why = stats ? why_stalled(stats->pools(0)) : std::nullopt)
            return say(*why);
        }
      });
}

}  // namespace poold::ctl
