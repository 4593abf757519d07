#include "base/locations.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "base/limits.h"
#include "base/text.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

// The XDG specification has relative paths ignored.
std::optional<fs::path> directory_from(const char* variable) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || value[0] != '/') return {};
  return value;
}

fs::path xdg_directory(const char* variable, const fs::path& below_home) {
  if (const auto directory = directory_from(variable)) return *directory / "poold";
  return personal_home() / below_home / "poold";
}

}  // namespace

fs::path personal_home() {
  const auto home = directory_from("HOME");
  return home ? *home : this_account().home;
}

fs::path personal_config_file() {
  return xdg_directory("XDG_CONFIG_HOME", ".config") / "poold.toml";
}

fs::path personal_state_dir() { return xdg_directory("XDG_STATE_HOME", ".local/state"); }

fs::path personal_socket() {
  const auto runtime = directory_from("XDG_RUNTIME_DIR");
  return (runtime ? *runtime / "poold" : personal_state_dir()) / "poold.sock";
}

Result<fs::path> parse_address(std::string_view address, const fs::path& base) {
  constexpr std::string_view kScheme = "unix:";
  constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
  if (!address.starts_with(kScheme) || address == kScheme) {
    return invalid_argument(in_quotes(address) +
                            " is not an address of the form unix:PATH, the only kind supported");
  }
  fs::path path = fs::absolute(base / address.substr(kScheme.size())).lexically_normal();
  if (path.native().size() > kLongestPath) {
    return invalid_argument(fmt::format("the socket path {} has {} bytes, and the limit is {}",
                                        in_quotes(path.native()), path.native().size(),
                                        kLongestPath));
  }
  return path;
}

Account this_account() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 * kKiB> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return {.name = std::to_string(geteuid()), .home = "/"};
  return {.name = entry.pw_name, .home = entry.pw_dir};
}

}  // namespace poold
