#include "base/locations.h"

#include <cstdlib>
#include <optional>

#include "base/account.h"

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

fs::path personal_servers_file() { return personal_config_file().replace_filename("servers.json"); }

fs::path personal_state_dir() { return xdg_directory("XDG_STATE_HOME", ".local/state"); }

fs::path personal_socket() {
  const auto runtime = directory_from("XDG_RUNTIME_DIR");
  return (runtime ? *runtime / "poold" : personal_state_dir()) / "poold.sock";
}

}  // namespace poold
