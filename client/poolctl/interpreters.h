#pragma once

#include <span>
#include <string>
#include <string_view>

namespace poold::ctl {

/// Throws Failure if a placeholder stands where a shell or a well-known interpreter takes code, as
/// in `sh -c 'echo {}'`, even behind a wrapper such as `env` or `sudo`.
void refuse_placeholders_in_code(std::span<const std::string> command);

/// Throws that Failure.
[[noreturn]] void refuse_as_code(std::string_view runner);

}  // namespace poold::ctl
