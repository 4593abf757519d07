#include "client/poolctl/exit_status.h"

#include <sysexits.h>

#include "client/poolctl/printing.h"

namespace poold::ctl {

int exit_status_of(const Error& error) {
  switch (error.reason()) {
    case v1::ERROR_REASON_INVALID_ARGUMENT:
    case v1::ERROR_REASON_LIMIT_EXCEEDED:
    case v1::ERROR_REASON_UNKNOWN_POOL:
    case v1::ERROR_REASON_CANNOT_ENFORCE:
    case v1::ERROR_REASON_KEY_CONFLICT: return EX_USAGE;
    case v1::ERROR_REASON_JOB_EXPIRED:
    case v1::ERROR_REASON_JOB_NOT_FOUND: return EX_NOINPUT;
    case v1::ERROR_REASON_UNREACHABLE:
    case v1::ERROR_REASON_OTHER_STORE:
    case v1::ERROR_REASON_STORE_UNAVAILABLE:
    case v1::ERROR_REASON_OUTCOME_UNKNOWN:
    case v1::ERROR_REASON_SHUTTING_DOWN: return EX_UNAVAILABLE;
    case v1::ERROR_REASON_POOL_SATURATED:
    case v1::ERROR_REASON_TOO_MANY_CALLS:
    case v1::ERROR_REASON_DISK_FULL: return EX_TEMPFAIL;
    case v1::ERROR_REASON_UNAUTHENTICATED:
    case v1::ERROR_REASON_NOT_ALLOWED: return EX_NOPERM;
    default: return EX_SOFTWARE;
  }
}

int exit_status_of(const v1::Job& job) {
  constexpr int kTimedOut = 124;
  constexpr int kOtherEnd = 125;
  constexpr int kSignalled = 128;
  switch (job.state()) {
    case v1::JOB_STATE_SUCCEEDED: return EX_OK;
    case v1::JOB_STATE_TIMED_OUT: return kTimedOut;
    case v1::JOB_STATE_DISCARDED: return EX_TEMPFAIL;
    case v1::JOB_STATE_FAILED:
      // With an error, any signal was the daemon's doing.
      if (job.signal() != 0 && job.error().empty()) return kSignalled + job.signal();
      return job.exit_code() != 0 ? job.exit_code() : kOtherEnd;
    default: return kOtherEnd;
  }
}

int report(const Error& error) {
  complain(error.message());
  return exit_status_of(error);
}

}  // namespace poold::ctl
