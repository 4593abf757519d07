#pragma once

namespace poold {

/// Call it before the first use of gRPC.
void prepare_grpc();

}  // namespace poold
