#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "client/client.h"
#include "client/poolctl/options.h"

// Says why a job that was accepted is not going to start.
namespace poold::ctl {

/// If a job that it waits for has already ended badly.
void warn_if_doomed(const Client& client, const v1::Job& job);

/// A thread that tells someone at a terminal, once, why the pool for these options starts none of
/// its queued jobs. It does nothing unless stderr is a terminal.
[[nodiscard]] std::jthread look_out(const Client& client, const JobOptions& job,
                                    std::function<void(const std::string&)> say);

}  // namespace poold::ctl
