#include "server/config/config.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"
#include "server/config/config_value.h"
#include "server/config/pool_settings.h"

namespace poold {
namespace {

using Value = const ConfigValue&;

Variables read_env(Value table) {
  Variables env;
  table.for_each([&env](const std::string& name, Value value) {
    if (!is_variable_name(name)) value.fail("not a name that a variable can have");
    env[name] = value.text();
  });
  return env;
}

Duration read_timeout(Value value) {
  if (value.duration() == Duration::zero()) value.fail("must be above zero; leave it out for none");
  return value.duration();
}

std::vector<ConfigValue::Key> pool_keys(PoolConfig& pool) {
  v1::PoolSettings& settings = pool.settings;
  return {
      {"core_size", [&](Value value) { settings.set_core_size(value.count()); }},
      {"max_size", [&](Value value) { settings.set_max_size(value.count()); }},
      {"queue_capacity", [&](Value value) { settings.set_queue_capacity(value.capacity()); }},
      {"queue_bytes", [&](Value value) { settings.set_queue_bytes(value.size()); }},
      {"keep_alive",
       [&](Value value) { *settings.mutable_keep_alive() = to_proto(value.duration()); }},
      {"growth", [&](Value value) { settings.set_growth(value.choice<v1::Growth>()); }},
      {"rejection",
       [&](Value value) { settings.set_rejection(value.choice<v1::RejectionPolicy>()); }},
      {"allow_core_timeout", [&](Value value) { pool.allow_core_timeout = value.boolean(); }},
      {"prestart", [&](Value value) { pool.prestart = value.boolean(); }},
      {"kill_grace", [&](Value value) { pool.kill_grace = value.duration(); }},
      {"max_output", [&](Value value) { pool.max_output = value.size(); }},
      {"timeout", [&](Value value) { pool.timeout = read_timeout(value); }},
      {"work_dir", [&](Value value) { pool.work_dir = value.path(); }},
      {"env", [&](Value value) { pool.env = read_env(value); }},
  };
}

bool is_pool_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::kPoolNameBytes &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
         });
}

void read_pools(Value table, PoolConfigs& pools) {
  table.for_each([&pools](const std::string& name, Value value) {
    if (!is_pool_name(name)) {
      value.fail(fmt::format("a pool's name has 1 to {} letters, digits, '-' and '_'",
                             limits::kPoolNameBytes));
    }
    PoolConfig& pool = pools[name];
    value.read_table(pool_keys(pool));
    value.checked(executor_settings(with_defaults(pool.settings), pool.allow_core_timeout));
  });
}

void read_retention(Value table, RetentionConfig& retention) {
  table.read_table({{"age", [&](Value value) { retention.age = value.duration(); }},
                    {"jobs", [&](Value value) { retention.jobs = value.count(); }},
                    {"bytes", [&](Value value) { retention.bytes = value.size(); }}});
}

std::vector<std::filesystem::path> read_sockets(Value list) {
  std::vector<std::filesystem::path> sockets;
  for (Value address : list.elements()) sockets.push_back(address.socket());
  if (sockets.empty()) list.fail("expected at least one address");
  return sockets;
}

Config read_config(Value root) {
  Config config;
  std::vector<ConfigValue::Key> keys{
      {"listen", [&](Value value) { config.sockets = read_sockets(value); }},
      {"state_dir", [&](Value value) { config.state_dir = value.path(); }},
      {"stop_timeout", [&](Value value) { config.stop_timeout = value.duration(); }},
      {"retention", [&](Value value) { read_retention(value, config.retention); }},
      {"pools", [&](Value value) { read_pools(value, config.pools); }},
  };
  root.for_each([](const std::string& name, Value value) {
    PoolConfig any;
    if (std::ranges::count(pool_keys(any), name, &ConfigValue::Key::name) != 0) {
      value.fail("this key belongs to a pool; put it under [pools.default]");
    }
  });
  root.read_table(keys);
  return config;
}

}  // namespace

Result<Config> parse_config(std::string_view text, const std::filesystem::path& file) {
  try {
    const toml::table root = toml::parse(text);
    return attempt([&] { return read_config(ConfigValue(root, "", file)); });
  } catch (const toml::parse_error& error) {
    return config_error(file, error.source(), printable(error.description()));
  }
}

Result<Config> load_config(const std::filesystem::path& file) {
  constexpr std::size_t kLargestFile = 4 * kMiB;
  Result<std::string> text = attempt(
      [&] { return read_all(open_file(file, O_RDONLY).get(), kLargestFile, file.native()); });
  if (!text) return text.error();
  return parse_config(text.value(), file);
}

}  // namespace poold
