#include "server/jobs/caller.h"

#include <fmt/core.h>

#include "base/enum_names.h"
#include "base/text.h"

namespace poold {

void Caller::require_own(const StoredJob& job) const {
  if (speaks_for(job.caller)) return;
  throw Failure(make_error(
      v1::ERROR_REASON_NOT_ALLOWED,
      fmt::format("job {} is another caller's, so this needs the role admin", job.status.id())));
}

// A new field of the spec is hidden until it is named here.
void Caller::redact(v1::Job& job) const {
  if (speaks_for(job.caller())) return;
  v1::JobSpec shown;
  shown.set_pool(job.spec().pool());
  *shown.mutable_labels() = job.spec().labels();
  shown.set_priority(job.spec().priority());
  if (job.spec().has_handler()) shown.mutable_handler()->set_name(job.spec().handler().name());
  *job.mutable_spec() = std::move(shown);
  job.clear_error();
  job.clear_result();
  for (v1::Attempt& attempt : *job.mutable_earlier_attempts()) attempt.clear_error();
}

Error role_needed(std::string_view action, v1::Role role, const Caller& caller) {
  return make_error(
      v1::ERROR_REASON_NOT_ALLOWED,
      fmt::format("{} needs the role {}, and {} has {}", action, name_of(role),
                  in_quotes(caller.name),
                  caller.role == v1::ROLE_UNSPECIFIED ? "none" : name_of(caller.role)));
}

}  // namespace poold
