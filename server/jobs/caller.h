#pragma once

#include <string>

#include "poold/v1/access.pb.h"
#include "poold/v1/job.pb.h"
#include "server/store/store.h"

namespace poold {

/// Who is asking, and what that means for the jobs of others.
struct Caller {
  std::string name;  ///< Jobs and idempotency keys belong to it.
  v1::Role role = v1::ROLE_UNSPECIFIED;

  [[nodiscard]] bool is_admin() const { return role == v1::ROLE_ADMIN; }
  /// Whether it may see the contents of, and cancel, the jobs of `owner`.
  [[nodiscard]] bool speaks_for(const std::string& owner) const {
    return is_admin() || (role >= v1::ROLE_CALL && name == owner);
  }
  /// Throws NOT_ALLOWED unless it speaks for the job's caller.
  void require_own(const StoredJob& job) const;
  /// Leaves of the job what this caller may see.
  void redact(v1::Job& job) const;
};

/// NOT_ALLOWED, saying which role `action` needs.
[[nodiscard]] Error role_needed(std::string_view action, v1::Role role, const Caller& caller);

}  // namespace poold
