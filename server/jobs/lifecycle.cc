#include "server/jobs/lifecycle.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace poold {
namespace {

Error shutting_down(std::string message) {
  Error error = make_error(v1::ERROR_REASON_SHUTTING_DOWN, std::move(message));
  *error.mutable_retry_delay() = to_proto(std::chrono::seconds(1));
  return error;
}

}  // namespace

Lifecycle::Lifecycle(Ledger& ledger, Pools& pools, Gate& gate, Supervisor& supervisor,
                     Timetable& timetable, std::function<void(Phase)> announce)
    : ledger_(ledger),
      pools_(pools),
      gate_(gate),
      supervisor_(supervisor),
      timetable_(timetable),
      announce_(std::move(announce)) {}

// False if it is there already, or further on.
bool Lifecycle::enter(Phase phase) {
  if (phase <= phase_) return false;
  phase_ = phase;
  gate_.close(shutting_down("the daemon is shutting down, and accepts no new jobs"));
  timetable_.queue_no_more();
  announce_(phase);
  return true;
}

void Lifecycle::shutdown() {
  if (!enter(Phase::kDraining)) return;
  spdlog::info("shutting down once the queued jobs have run");
  pools_.shut_down(true);
}

void Lifecycle::stop_starting() {
  if (!enter(Phase::kStopping)) return;
  supervisor_.start_no_more();
  pools_.shut_down(false);
}

void Lifecycle::shutdown_now(bool drains) {
  stop_starting();
  if (drains) drain();
  stop_running(v1::JOB_STATE_CANCELLED, "the daemon was shut down while it ran");
  spdlog::info("shutting down now: {} jobs drained", drained_.size());
}

std::vector<std::uint64_t> Lifecycle::drained() const {
  std::vector<std::uint64_t> ids;
  for (const JobPtr& job : drained_) {
    if (job->state() == v1::JOB_STATE_DRAINED && !job->withdrawn) ids.push_back(job->id());
  }
  return ids;
}

// The ledger has all that the executors gave up, and also what a worker had taken but not started.
void Lifecycle::drain() {
  std::vector<JobPtr> queued;
  std::vector<JobPtr> scheduled;
  for (const auto& [id, job] : ledger_.jobs()) {
    if (supervisor_.holds_back(job)) queued.push_back(job);
    if (job->state() == v1::JOB_STATE_SCHEDULED) scheduled.push_back(job);
  }
  std::ranges::sort(queued, {}, [](const JobPtr& job) {
    return std::tuple(std::string_view(job->pool->name()), -std::int64_t{job->priority},
                      job->ticket);
  });
  std::erase_if(drained_, [](const JobPtr& job) { return job->state() != v1::JOB_STATE_DRAINED; });
  queued.insert(queued.end(), scheduled.begin(), scheduled.end());
  for (const JobPtr& job : queued) {
    ledger_.move(job, v1::JOB_STATE_DRAINED);
    drained_.push_back(job);
  }
  ledger_.other_changes().drained = drained();
}

void Lifecycle::stop_running(v1::JobState state, const std::string& why) {
  for (const auto& [id, job] : ledger_.jobs()) {
    if (!supervisor_.holds_back(job) && job->runs_here) supervisor_.stop(job, state, why);
  }
}

void Lifecycle::count_terminated_pool() {
  if (++terminated_pools_ < pools_.size()) return;
  ledger_.on_commit([this] {
    const Error why = shutting_down(
        ledger_.is_shared() ? "the daemon has shut down, and leaves the job to the other nodes"
                            : "the daemon has shut down, and keeps the job for its next start");
    ledger_.herald().close(why);
    ledger_.refuse_all(why);
    enter(Phase::kStopped);
  });
}

}  // namespace poold
