#pragma once

#include <filesystem>
#include <string_view>

// Where daemons keep their files and listen.
namespace poold {

inline constexpr std::string_view kSystemSocket = "/run/poold/poold.sock";

/// A link in a daemon's state directory to the socket that it listens on. With it, a client finds
/// a personal daemon even from a session with no XDG_RUNTIME_DIR, such as cron's.
inline constexpr std::string_view kSocketLink = "socket";

[[nodiscard]] std::filesystem::path personal_home();
[[nodiscard]] std::filesystem::path personal_config_file();
/// Where poolctl saves remote daemons.
[[nodiscard]] std::filesystem::path personal_servers_file();
[[nodiscard]] std::filesystem::path personal_state_dir();
[[nodiscard]] std::filesystem::path personal_socket();

}  // namespace poold
