#include "server/store/store.h"

#include "base/job_spec.h"

namespace poold {

void StoredJob::set_spec(const v1::JobSpec& spec) {
  encoded_spec = spec.SerializeAsString();
  pool_name = spec.pool();
  key = spec.idempotency_key();
  priority = spec.priority();
  is_call = spec.has_handler();
  has_limits = spec.has_limits();
  timeout = from_proto(spec.timeout());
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
