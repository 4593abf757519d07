#pragma once

#include "client/endpoint.h"
#include "client/poolctl/options.h"

namespace poold::ctl {

/// The daemon that the options, the environment and the saved servers choose. Throws Failure.
[[nodiscard]] Endpoint chosen_endpoint(const ServerOptions& options);

}  // namespace poold::ctl
