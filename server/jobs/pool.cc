#include "server/jobs/pool.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/config/pool_settings.h"
#include "server/jobs/invocation.h"

namespace poold {
namespace {

using namespace std::chrono_literals;
using google::protobuf::FieldDescriptor;

std::vector<const FieldDescriptor*> fields_set_in(const v1::PoolSettings& settings) {
  std::vector<const FieldDescriptor*> fields;
  v1::PoolSettings::GetReflection()->ListFields(settings, &fields);
  return fields;
}

// Core and max count as one key, so that the file and an admin never make a bad pair together.
v1::PoolSettings unless_edited(const PoolOverride& change, const v1::PoolSettings& file_settings) {
  v1::PoolSettings kept = change.settings;
  for (const FieldDescriptor* field : fields_set_in(kept)) {
    if (!google::protobuf::util::MessageDifferencer().CompareWithFields(
            change.file_settings, file_settings, {field}, {field})) {
      v1::PoolSettings::GetReflection()->ClearField(&kept, field);
    }
  }
  if (kept.has_core_size() != kept.has_max_size()) {
    kept.clear_core_size();
    kept.clear_max_size();
  }
  return kept;
}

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

void Pool::configure(const PoolConfig* config) {
  {
    const MutexLock lock(config_mutex_);
    config_ = config == nullptr ? nullptr : std::make_shared<const PoolConfig>(*config);
    current_config_ = config_.get();
  }
  assign_program();
  if (config == nullptr) {
    executor_.pause();
    return;
  }
  // An override can also be made impossible by a key that it does not have.
  if (!set_override(
          {unless_edited(override_, config->settings), config->settings, override_.paused})) {
    set_override({{}, config->settings, override_.paused}).value();
  }
  for (const auto& [id, job] : std::exchange(set_aside_, {})) requeue(job);
  set_paused(override_.paused);
}

void Pool::set_paused(bool paused) {
  is_paused_ = override_.paused = paused;
  if (paused || !config_) {
    executor_.pause();
  } else {
    executor_.resume();
  }
}

void Pool::assign_program() {
  std::optional<Program> program;
  if (config_) {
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
  if (!job.has_limits) return can_enforce_own_;
  return launcher_.can_enforce(config_->account, limits_of(job.spec().limits(), *config_));
}

Result<> Pool::set_override(PoolOverride change) {
  if (config_) {
    v1::PoolSettings settings = overlay(with_defaults(config_->settings), change.settings);
    Result<Settings> checked = executor_settings(settings, config_->allow_core_timeout);
    if (!checked) return checked.error();
    settings_ = std::move(settings);
    queue_->set_byte_limit(settings_.queue_bytes());
    executor_.reconfigure({.core_size = checked->core_size,
                           .max_size = checked->max_size,
                           .queue_capacity = checked->queue_capacity,
                           .keep_alive = checked->keep_alive,
                           .allow_core_timeout = checked->allow_core_timeout,
                           .growth = checked->growth});
    if (config_->prestart) executor_.prestart_all_core_workers();
  }
  override_ = std::move(change);
  return {};
}

PoolOverride Pool::override_for(const v1::UpdatePoolRequest& request) const {
  v1::PoolSettings settings =
      overlay(request.reset() ? v1::PoolSettings() : override_.settings, request.settings());
  settings.DiscardUnknownFields();
  if (settings.has_core_size() || settings.has_max_size()) {
    const v1::PoolSettings all = overlay(with_defaults(config_->settings), settings);
    settings.set_core_size(all.core_size());
    settings.set_max_size(all.max_size());
  }
  return {.settings = std::move(settings),
          .file_settings = config_->settings,
          .paused = override_.paused};
}

Task Pool::task_for(JobPtr job) {
  const int priority = job->priority;
  return {JobTask{std::move(job)}, priority};
}

void Pool::requeue(const JobPtr& job) { std::ignore = executor_.requeue(task_for(job)); }

void Pool::put_back(const JobPtr& job) {
  ++false_starts_;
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
  for (const FieldDescriptor* field : fields_set_in(override_.settings)) {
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
