#pragma once

#include <filesystem>
#include <string_view>

#include "base/result.h"

// Where daemons keep their files and listen.
namespace poold {

inline constexpr std::string_view kSystemSocket = "/run/poold/poold.sock";

/// A link in a daemon's state directory to the socket that it listens on. With it, a client finds
/// a personal daemon even from a session with no XDG_RUNTIME_DIR, such as cron's.
inline constexpr std::string_view kSocketLink = "socket";

[[nodiscard]] std::filesystem::path personal_home();
[[nodiscard]] std::filesystem::path personal_config_file();
[[nodiscard]] std::filesystem::path personal_state_dir();
[[nodiscard]] std::filesystem::path personal_socket();

/// The absolute socket path of `unix:PATH`. A relative PATH starts at `base`.
Result<std::filesystem::path> parse_address(std::string_view address,
                                            const std::filesystem::path& base = {});

/// This process's user, by the password database.
struct Account {
  std::string name;
  std::filesystem::path home;
};
[[nodiscard]] Account this_account();

}  // namespace poold
