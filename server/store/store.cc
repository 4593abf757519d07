#include "server/store/store.h"

#include "base/job_spec.h"

namespace poold {

v1::Job StoredJob::summary() const {
  v1::Job job = status;
  *job.mutable_spec() = spec;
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
