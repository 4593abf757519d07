#include "server/jobs/pool.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/config/pool_settings.h"
#include "server/jobs/invocation.h"
#include "server/jobs/overrides.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

ThreadFactory threads_for(Pool& pool, const PoolHooks& hooks) {
  return [start = named_threads(pool.name()), &pool, &hooks](std::function<void()> work) {
    return start([&pool, &hooks, work = std::move(work)] { hooks.attend(pool, work); });
  };
}

v1::RunState to_proto(RunState state) {
  return static_cast<v1::RunState>(v1::RUN_STATE_RUNNING + static_cast<int>(state));
}

std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

}  // namespace

Pool::Pool(std::string name, const Launcher& launcher, const PoolHooks& hooks)
    : Pool(std::move(name), launcher, hooks, std::make_unique<JobQueue>()) {}

Pool::Pool(std::string name, const Launcher& launcher, const PoolHooks& hooks,
           std::unique_ptr<JobQueue> queue)
    : name_(std::move(name)),
      launcher_(launcher),
      queue_(queue.get()),
      // A job whose worker gave up on it would never finish. A restart makes it LOST.
      executor_({}, {.queue = std::move(queue),
                     .thread_factory = threads_for(*this, hooks),
                     .on_idle = hooks.on_idle,
                     .on_thread_shortage = hooks.on_thread_shortage,
                     .on_uncaught = [](const std::exception_ptr&) { std::terminate(); },
                     .terminated = hooks.terminated}) {
  executor_.pause();
}

void Pool::configure(const PoolConfig* config, PoolOverride change) {
  {
    const MutexLock lock(config_mutex_);
    config_ = config == nullptr ? nullptr : std::make_shared<const PoolConfig>(*config);
    current_config_ = config_.get();
  }
  assign_program();
  if (!runs_here()) executor_.pause();
  if (config == nullptr) return;
  for (const auto& [id, job] : std::exchange(set_aside_, {})) requeue(job);
  set_override(std::move(change));
}

void Pool::assign_program() {
  std::optional<Program> program;
  if (runs_here()) {
    can_enforce_own_ = launcher_.can_enforce(config_->account, limits_of({}, *config_));
    if (!can_enforce_own_)
      spdlog::warn("pool '{}' refuses every job: {}", name_, can_enforce_own_.error().message());
    if (can_enforce_own_ && config_->handler && !config_->handler->function) {
      program = program_of(name_, *config_);
    }
  }
  residence_.assign(std::move(program));
}

// While `known` is held, no later configuration can have its address.
void Pool::refresh(std::shared_ptr<const PoolConfig>& known) const {
  if (known.get() == current_config_) return;
  const MutexLock lock(config_mutex_);
  known = config_;
}

Result<> Pool::can_run(const Job& job) const {
  if (job.is_call != config_->handler.has_value()) {
    return make_error(
        v1::ERROR_REASON_UNKNOWN_POOL,
        fmt::format(job.is_call ? fmt::runtime("'{}' is a pool for commands, and not a handler")
                                : fmt::runtime("'{}' is a handler, and runs no commands"),
                    name_));
  }
  if (config_->runs_elsewhere) return {};
  if (!job.has_limits) return can_enforce_own_;
  return launcher_.can_enforce(config_->account, limits_of(job.spec().limits(), *config_));
}

void Pool::set_override(PoolOverride change) {
  const auto settle = [&] {
    settings_ = overlay(with_defaults(config_->settings), change.settings);
    return executor_settings(settings_, config_->allow_core_timeout);
  };
  // An edit of a key that the override does not have can make it impossible.
  if (!settle()) change.settings.Clear();
  const Settings checked = settle().value();
  override_ = std::move(change);
  is_paused_ = override_.paused;
  const bool starts = runs_here() && !is_paused_;
  if (!starts) executor_.pause();
  queue_->set_byte_limit(settings_.queue_bytes());
  executor_.reconfigure({.core_size = checked.core_size,
                         .max_size = checked.max_size,
                         .queue_capacity = checked.queue_capacity,
                         .keep_alive = checked.keep_alive,
                         .allow_core_timeout = checked.allow_core_timeout,
                         .growth = checked.growth});
  if (config_->prestart) executor_.prestart_all_core_workers();
  if (starts) executor_.resume();
}

Task Pool::task_for(JobPtr job) {
  const int priority = job->priority;
  return {JobTask{std::move(job)}, priority};
}

void Pool::requeue(const JobPtr& job) { std::ignore = executor_.requeue(task_for(job)); }

void Pool::put_back(const JobPtr& job) {
  ++false_starts_;
  take_back(*job);  // It may have run elsewhere, and been queued again.
  requeue(job);
}

void Pool::set_aside(const JobPtr& job, const Error& why) {
  ++false_starts_;
  if (set_aside_.empty())
    spdlog::warn("pool '{}' keeps jobs that it cannot run: {}", name_, why.message());
  set_aside_.emplace(job->id(), job);
  why_set_aside_ = why.message();
}

void Pool::take_back(const Job& job) {
  set_aside_.erase(job.id());
  if (job.wait == WaitId::kNone || !executor_.cancel_wait(job.wait)) executor_.remove(job.ticket);
}

JobPtr Pool::take_instead_of(const Job& gone) {
  const Task next = starts_none() ? Task() : executor_.poll();
  if (next && job_of(next)->is_call == gone.is_call) return job_of(next);
  if (next) requeue(job_of(next));
  ++false_starts_;
  return nullptr;
}

Error Pool::saturation(const Job& job) const {
  const Statistics now = executor_.statistics();
  const bool by_bytes = settings_.queue_capacity() != 0 &&
                        (!queue_->could_hold(job) ||
                         now.queue_size + now.waiting_count < executor_.settings().queue_capacity);
  // One of the workers should be free by then.
  const Duration pace = tally_.run_times().mean().value_or(1s) / settings_.max_size();
  return full(fmt::format("{}{} running, {} queued", override_.paused ? "paused, with " : "",
                          now.active_count, now.queue_size),
              by_bytes, std::clamp<Duration>(pace, override_.paused ? 1s : 10ms, 1min));
}

Result<> Pool::can_schedule(const Job& job) const {
  const bool has_place = scheduled_.count() < executor_.settings().queue_capacity;
  if (has_place && scheduled_.total_with(job) <= settings_.queue_bytes()) return {};
  return full(fmt::format("{} scheduled", scheduled_.count()), has_place, 250ms);
}

Error Pool::full(const std::string& state, bool by_bytes, Duration delay) const {
  const std::string limit = by_bytes ? "queue_bytes" : "queue_capacity";
  const std::string value = by_bytes ? std::to_string(settings_.queue_bytes())
                                     : std::to_string(settings_.queue_capacity());
  Error error = make_error(
      v1::ERROR_REASON_POOL_SATURATED,
      fmt::format("pool '{}' is saturated: {}, and {} is {}; try again in {}, or wait for room",
                  name_, state, limit, value, format_duration(delay)));
  error.mutable_metadata()->insert({{"pool", name_}, {"limit", limit}, {"limit_value", value}});
  *error.mutable_retry_delay() = poold::to_proto(delay);
  return error;
}

shared::Offer Pool::offer() const {
  shared::Offer offer;
  *offer.mutable_stats() = stats();
  *offer.mutable_file_settings() = config_->settings;
  *offer.mutable_unchanged_settings() = with_defaults(config_->settings);
  *offer.mutable_settings() = settings_;
  offer.set_allow_core_timeout(config_->allow_core_timeout);
  offer.set_idempotent(config_->is_idempotent());
  if (config_->timeout) *offer.mutable_timeout() = poold::to_proto(*config_->timeout);
  *offer.mutable_limits() = config_->limits;
  return offer;
}

v1::PoolStats Pool::stats() const {
  const Statistics now = executor_.statistics();
  v1::PoolStats stats;
  stats.set_name(name_);
  stats.set_run_state(to_proto(now.run_state));
  stats.set_unconfigured(!config_);
  stats.set_core_size(settings_.core_size());
  stats.set_max_size(settings_.max_size());
  stats.set_queue_capacity(settings_.queue_capacity());
  stats.set_queue_bytes(settings_.queue_bytes());
  *stats.mutable_keep_alive() = settings_.keep_alive();
  stats.set_rejection(settings_.rejection());
  stats.set_growth(settings_.growth());
  for (const auto* const field : fields_set_in(override_.settings)) {
    stats.add_overridden(std::string(field->name()));
  }
  stats.set_pool_size(narrow(now.pool_size));
  stats.set_largest_pool_size(narrow(now.largest_pool_size));
  stats.set_active_count(narrow(now.active_count));
  stats.set_queue_size(narrow(now.queue_size + set_aside_.size()));
  stats.set_queued_bytes(queue_->bytes());
  stats.set_waiting_count(narrow(now.waiting_count));
  stats.set_task_count(now.task_count + set_aside_.size() - false_starts_);
  stats.set_completed_count(now.completed_count - std::min(now.completed_count, false_starts_));
  stats.set_paused(override_.paused);
  stats.set_scheduled_count(narrow(scheduled_.count()));
  stats.set_is_handler(config_ && config_->handler);
  stats.set_problem(set_aside_.empty() ? residence_.problem() : why_set_aside_);
  stats.set_rejected_count(now.rejected_count);
  tally_.report(stats);
  return stats;
}

}  // namespace poold
