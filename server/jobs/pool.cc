#include "server/jobs/pool.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "server/config/pool_settings.h"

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

ThreadFactory threads_for(const std::string& name, const PoolHooks& hooks) {
  return [start = named_threads(name), &hooks](std::function<void()> body) {
    try {
      return start(std::move(body));
    } catch (const std::system_error&) {
      hooks.on_thread_shortage();
      throw;
    }
  };
}

v1::RunState to_proto(RunState state) {
  return static_cast<v1::RunState>(v1::RUN_STATE_RUNNING + static_cast<int>(state));
}

std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

}  // namespace

Pool::Pool(std::string name, const PoolHooks& hooks)
    : Pool(std::move(name), hooks, std::make_unique<JobQueue>()) {}

Pool::Pool(std::string name, const PoolHooks& hooks, std::unique_ptr<JobQueue> queue)
    : name_(std::move(name)),
      run_(hooks.run),
      queue_(queue.get()),
      // A job whose worker gave up on it would never finish. A restart makes it LOST.
      executor_({}, {.queue = std::move(queue),
                     .thread_factory = threads_for(name_, hooks),
                     .on_idle = hooks.on_idle,
                     .on_uncaught = [](const std::exception_ptr&) { std::terminate(); },
                     .terminated = hooks.terminated}) {
  executor_.pause();
}

void Pool::configure(const PoolConfig* config) {
  config_ = config == nullptr ? nullptr : std::make_shared<const PoolConfig>(*config);
  if (config == nullptr) {
    executor_.pause();
    return;
  }
  // An override can also be made impossible by a key that it does not have.
  if (!set_override({unless_edited(override_, config->settings), config->settings})) {
    set_override({{}, config->settings}).value();
  }
  executor_.resume();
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
  return {.settings = std::move(settings), .file_settings = config_->settings};
}

Task Pool::task_for(JobPtr job) const {
  const int priority = job->priority;
  return {JobTask{.job = std::move(job), .run = &run_}, priority};
}

void Pool::take_back(const Job& job) {
  if (job.wait == WaitId::kNone || !executor_.cancel_wait(job.wait)) executor_.remove(job.ticket);
}

Error Pool::saturation(const Job& job) const {
  const Statistics now = executor_.statistics();
  const bool by_bytes = settings_.queue_capacity() != 0 &&
                        (!queue_->could_hold(job) ||
                         now.queue_size + now.waiting_count < executor_.settings().queue_capacity);
  const std::string limit = by_bytes ? "queue_bytes" : "queue_capacity";
  const std::string value = by_bytes ? std::to_string(settings_.queue_bytes())
                                     : std::to_string(settings_.queue_capacity());
  // One of the workers should be free by then.
  const Duration pace = tally_.mean_run_time().value_or(1s) / settings_.max_size();
  const Duration delay = std::clamp<Duration>(pace, 10ms, 1min);

  Error error = make_error(
      v1::ERROR_REASON_POOL_SATURATED,
      fmt::format("pool '{}' is saturated: {} running, {} queued, and {} is {}; try again in {}, "
                  "or wait for room",
                  name_, now.active_count, now.queue_size, limit, value, format_duration(delay)));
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
  stats.set_queue_size(narrow(now.queue_size));
  stats.set_queued_bytes(queue_->bytes());
  stats.set_waiting_count(narrow(now.waiting_count));
  stats.set_task_count(now.task_count);
  stats.set_completed_count(now.completed_count);
  stats.set_rejected_count(now.rejected_count);
  tally_.report(stats);
  return stats;
}

}  // namespace poold
