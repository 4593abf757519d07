#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "server/run/reply.h"

namespace poold {

enum class Silence {
  kNeverSent,  ///< It had gone, or spoken out of turn, and has seen nothing of the job.
  kHungUp,
};

/// Sends one job down a resident handler's channel, and blocks for its reply.
std::variant<HandlerReply, Silence> exchange(int channel, std::uint64_t job_id,
                                             std::string_view payload);

}  // namespace poold
