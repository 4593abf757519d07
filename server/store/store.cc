#include "server/store/store.h"

#include <algorithm>

#include "base/job_spec.h"

namespace poold {

void StoredJob::set_spec(const v1::JobSpec& spec) {
  encoded_spec = spec.SerializeAsString();
  const auto slice_with = [this](const std::string& text) {
    return Slice{static_cast<std::uint32_t>(encoded_spec.rfind(text)),
                 static_cast<std::uint32_t>(text.size())};
  };
  pool_name_ = slice_with(spec.pool());
  key_ = slice_with(spec.idempotency_key());
  is_blank_retry = spec.has_retry_of();
  priority = spec.priority();
  is_call = spec.has_handler();
  has_limits = spec.has_limits();
  has_labels = !spec.labels().empty();
  has_schedule = spec.due_case() != v1::JobSpec::DUE_NOT_SET || !spec.after().empty();
  has_timeout = spec.has_timeout();
  has_queue_timeout = spec.has_queue_timeout();
  max_attempts = static_cast<std::uint8_t>(std::max(spec.max_attempts(), 1U));
}

v1::JobSpec StoredJob::spec() const {
  v1::JobSpec decoded;
  decoded.ParseFromString(encoded_spec);
  return decoded;
}

v1::Job StoredJob::summary() const {
  v1::Job job = status;
  job.mutable_spec()->ParseFromString(encoded_spec);
  job.set_caller(caller);
  return job;
}

v1::Job StoredJob::with_environment() const {
  v1::Job job = summary();
  if (!environment) return job;
  edit_command(*job.mutable_spec(), [this](auto& command) {
    for (const auto& [name, value] : environment->variables()) add_variable(command, name, value);
  });
  return job;
}

}  // namespace poold
