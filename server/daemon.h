#pragma once

#include <functional>

#include "server/config/config.h"

namespace poold {

/// Serves until a signal or an admin stops it. SIGHUP calls `reload` for new pools.
/// Throws Failure if it cannot start.
void run_daemon(const Config& config, const std::function<Result<Config>()>& reload,
                const std::filesystem::path& launcher);

}  // namespace poold
