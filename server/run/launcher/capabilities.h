#pragma once

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

// The calling thread's capabilities. The C library has no functions for them.
namespace poold::shim {

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

[[nodiscard]] inline bool may_change_user() {
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  CapabilitySets sets{};
  constexpr unsigned kNeeded = 1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_KILL;
  return syscall(SYS_capget, &self, sets.data()) == 0 && (sets[0].effective & kNeeded) == kNeeded;
}

/// The ambient ones too.
[[nodiscard]] inline bool drop_capabilities() {
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  CapabilitySets none{};
  return syscall(SYS_capset, &self, none.data()) == 0;
}

}  // namespace poold::shim
