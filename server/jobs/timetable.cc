#include "server/jobs/timetable.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/enum_names.h"
#include "base/job_spec.h"
#include "server/jobs/pool.h"

namespace poold {
namespace {

using enum v1::JobState;

// The time of day may jump, or the machine may sleep, and the writer's timers would not know.
constexpr Duration kLongestWithoutLooking = std::chrono::seconds(5);

void stop_waiting_for(v1::Job& status, std::uint64_t id) {
  auto& ids = *status.mutable_waiting_for();
  ids.erase(std::find(ids.begin(), ids.end(), id));
}

}  // namespace

bool Timetable::plan(Job& job) {
  const v1::JobSpec spec = job.spec();
  for (const std::uint64_t id : std::set(spec.after().begin(), spec.after().end())) {
    if (committed_state_of(id).value() != JOB_STATE_SUCCEEDED) job.status.add_waiting_for(id);
  }
  const Time now = Time::clock::now();
  const Time due =
      spec.has_not_before() ? from_proto(spec.not_before()) : now + from_proto(spec.delay());
  if (due > now) set_time(*job.status.mutable_due_time(), due);
  return due > now || !job.status.waiting_for().empty();
}

// RUNNING stands for any state of a job whose end has yet to be committed.
Result<v1::JobState> Timetable::committed_state_of(std::uint64_t id) const {
  if (ledger_.find(id)) return JOB_STATE_RUNNING;
  return unless_gone([&] { return store_.load(id, Store::Detail::kSummary).status.state(); });
}

void Timetable::consider(const JobPtr& job) {
  if (is_final(job->state())) {
    if (job->has_schedule || job->status.has_due_time()) forget(*job);
    if (!dependants_.contains(job->id())) return;
  }
  if (to_act_on_.empty()) writer_.post([this] { act(); });
  to_act_on_.push_back(job);
}

// A job that has changed again comes back after the next commit.
void Timetable::act() {
  for (; !to_act_on_.empty(); to_act_on_.pop_front()) {
    const JobPtr job = to_act_on_.front();
    const Result<> acted = attempt([&] {
      ledger_.check_store().value();
      if (job->changed) return;
      if (job->state() == JOB_STATE_SCHEDULED) await_dependencies(job);
      if (is_final(job->state())) tell_dependants(job->id(), job->state());
    });
    if (acted) continue;
    writer_.post_at(deadline_after(std::chrono::milliseconds(100)), [this] { act(); });
    return;
  }
}

void Timetable::await_dependencies(const JobPtr& job) {
  const auto& waiting_for = job->status.waiting_for();
  // It has been here before, and was committed again because one of them succeeded.
  if (const auto known = waiting_for.empty() ? dependants_.end() : dependants_.find(waiting_for[0]);
      known != dependants_.end() && known->second.contains(job->id())) {
    return;
  }
  const std::vector ids(waiting_for.begin(), waiting_for.end());
  std::vector<std::pair<std::uint64_t, v1::JobState>> states;
  for (const std::uint64_t id : ids) {
    // One that has been removed since the job was accepted has nothing to show that it succeeded.
    Result<v1::JobState> state = committed_state_of(id);
    states.emplace_back(id, state ? state.value() : JOB_STATE_LOST);
  }
  if (ids.empty()) await_time(job);
  for (const std::uint64_t id : ids) dependants_[id].emplace(job->id(), job);
  for (const auto& [id, state] : states) {
    if (is_final(state)) tell_dependants(id, state);
  }
}

// A failure goes down a whole chain at once, which would otherwise take a commit for each link.
void Timetable::tell_dependants(std::uint64_t id, v1::JobState state) {
  if (!dependants_.contains(id)) return;
  for (std::vector ended{std::pair(id, state)}; !ended.empty();) {
    const auto [dependency, outcome] = ended.back();
    ended.pop_back();
    const auto waiting = dependants_.extract(dependency);
    if (!waiting) continue;
    for (const auto& [its_id, job] : waiting.mapped()) {
      if (job->state() != JOB_STATE_SCHEDULED) continue;
      if (outcome != JOB_STATE_SUCCEEDED) {
        ledger_.end_waiting(job, JOB_STATE_CANCELLED,
                            fmt::format("it was to run after job {}, which ended as {}", dependency,
                                        name_of(outcome)));
        ended.emplace_back(its_id, JOB_STATE_CANCELLED);
        continue;
      }
      stop_waiting_for(job->status, dependency);
      ledger_.touch(job);
      if (job->status.waiting_for().empty()) await_time(job);
    }
  }
}

void Timetable::await_time(const JobPtr& job) {
  if (!queueing_) return;
  const Time due = from_proto(job->status.due_time());
  if (due <= Time::clock::now()) {
    by_time_.erase({due, job->id()});
    queue(job);
    return;
  }
  by_time_.emplace(Slot(due, job->id()), job);
  if (by_time_.begin()->second == job) look_again();
}

void Timetable::look_again() {
  writer_.cancel(next_look_);
  if (by_time_.empty()) return;
  const Duration left = by_time_.begin()->first.first - Time::clock::now();
  next_look_ = writer_.post_at(deadline_after(std::min(left, kLongestWithoutLooking)),
                               [this] { queue_those_due(); });
}

void Timetable::queue_those_due() {
  if (!queueing_) return;
  for (const Time now = Time::clock::now();
       !by_time_.empty() && by_time_.begin()->first.first <= now;) {
    const JobPtr job = std::move(by_time_.extract(by_time_.begin()).mapped());
    if (job->state() == JOB_STATE_SCHEDULED) queue(job);
  }
  look_again();
}

void Timetable::queue(const JobPtr& job) {
  const Time now = Time::clock::now();
  set_time(*job->status.mutable_due_time(), now);
  ledger_.move(job, JOB_STATE_QUEUED, now);
  job->pool->line_up(*job);
  job->pool->requeue(job);
}

void Timetable::forget(const Job& job) {
  by_time_.erase({from_proto(job.status.due_time()), job.id()});
  for (const std::uint64_t id : job.status.waiting_for()) {
    const auto waiting = dependants_.find(id);
    if (waiting != dependants_.end() && waiting->second.erase(job.id()) == 1 &&
        waiting->second.empty()) {
      dependants_.erase(waiting);
    }
  }
}

}  // namespace poold
