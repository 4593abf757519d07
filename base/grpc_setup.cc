#include "base/grpc_setup.h"

#include <absl/synchronization/mutex.h>

namespace poold {

// Debian's Abseil looks for deadlocks, which is slow and has aborted programs inside gRPC.
void prepare_grpc() { absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); }

}  // namespace poold
