#include "server/config/config.h"

#include <utility>

#include "base/files.h"
#include "base/spec_rules.h"
#include "base/text.h"
#include "server/config/config_value.h"
#include "server/config/pool_tables.h"

namespace poold {
namespace {

using Value = const ConfigValue&;

void read_retention(Value table, RetentionConfig& retention) {
  table.read_table({{"age", [&](Value value) { retention.age = value.duration(); }},
                    {"jobs", [&](Value value) { retention.jobs = value.count(); }},
                    {"bytes", [&](Value value) { retention.bytes = value.size(); }}});
}

std::vector<Address> read_addresses(Value list) {
  std::vector<Address> addresses;
  for (Value address : list.elements()) addresses.push_back(address.address());
  if (addresses.empty()) list.fail("expected at least one address");
  return addresses;
}

Address read_metrics_address(Value value) {
  Address address = value.address();
  if (!address.is_loopback()) {
    value.fail(
        "metrics are open to all and not encrypted, so the address must be on loopback, as in "
        "\"127.0.0.1:7412\"; to reach them from elsewhere, add a proxy or an agent");
  }
  return address;
}

TlsConfig read_tls(Value table) {
  TlsConfig tls;
  table.read_table({{"cert", [&](Value value) { tls.cert = value.path(); }},
                    {"key", [&](Value value) { tls.key = value.path(); }},
                    {"client_ca", [&](Value value) { tls.client_ca = value.path(); }}});
  if (tls.cert.empty() != tls.key.empty()) table.fail("cert and key go together; add the other");
  return tls;
}

void read_access(Value table, AccessConfig& access) {
  const auto roles_of = [](auto& roles, auto identify) {
    return [&roles, identify](Value names) {
      names.for_each([&](const std::string& name, Value role) {
        roles[identify(name, role)] = role.choice<v1::Role>();
      });
    };
  };
  using Name = const std::string&;
  table.read_table(
      {{"users", roles_of(access.users,
                          [](Name name, Value at) { return at.checked(account_named(name)).uid; })},
       {"groups",
        roles_of(access.groups, [](Name name, Value at) { return at.checked(group_named(name)); })},
       {"certificates", roles_of(access.certificates, [](Name subject, Value at) {
          if (subject.find('=') == std::string::npos)
            at.fail(R"(expected a whole subject, as in "CN=NAME")");
          return subject;
        })}});
}

std::string read_store(Value value) {
  std::string url = value.text();
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    value.fail(R"(expected a URL, as in "postgresql://HOST/DATABASE"; leave it out for SQLite)");
  return url;
}

Duration read_lease(Value value) {
  using namespace std::chrono_literals;
  const Duration lease = value.duration();
  if (lease < 3s || lease > 1h) value.fail("must be from 3s to 1h");
  return lease;
}

// A full queue is no sign that this node is busy, and output takes room in the database.
void adapt_to_sharing(PoolConfigs& pools) {
  for (auto& [name, pool] : pools) {
    pool.settings.set_growth(v1::GROWTH_EAGER);
    if (!pool.names_max_output) pool.max_output = 64 * kMiB;
  }
}

Config read_config(Value root, Config config) {
  std::vector<ConfigValue::Key> keys{
      {"listen", [&](Value value) { config.listen = read_addresses(value); }},
      {"metrics_listen", [&](Value value) { config.metrics_listen = read_metrics_address(value); }},
      {"tls", [&](Value value) { config.tls = read_tls(value); }},
      {"access", [&](Value value) { read_access(value, config.access); }},
      {"state_dir", [&](Value value) { config.state_dir = value.path(); }},
      {"stop_timeout", [&](Value value) { config.stop_timeout = value.duration(); }},
      {"store", [&](Value value) { config.sharing.url = read_store(value); }},
      {"node",
       [&](Value value) {
         config.sharing.node = value.text();
         value.checked(check_name("a node's", config.sharing.node));
       }},
      {"lease", [&](Value value) { config.sharing.lease = read_lease(value); }},
      {"retention", [&](Value value) { read_retention(value, config.retention); }},
      {"pools", [&](Value value) { read_pools(value, config.pools); }},
      {"handlers", [&](Value value) { read_handlers(value, config.pools); }},
  };
  root.for_each([&root](const std::string& name, Value value) {
    if ((name == "node" || name == "lease") && !root.has("store"))
      value.fail("this is for daemons that share a database; set store too, or leave it out");
    if (is_pool_key(name)) value.fail("this key belongs to a pool; put it under [pools.default]");
  });
  root.read_table(keys);
  if (!config.sharing.url.empty()) adapt_to_sharing(config.pools);
  return config;
}

}  // namespace

Config default_config(const std::vector<Handler>& handlers) {
  Config config;
  config.pools[std::string(kDefaultPool)];
  const auto add = [&config](const Handler& handler) {
    check_name("a handler's", handler.name).value();
    const auto [entry, is_new] = config.pools.try_emplace(handler.name);
    if (!is_new || !handler.function) {
      throw Failure(invalid_argument("the handler " + in_quotes(handler.name) +
                                     (is_new ? " has no function" : " has a name that is taken")));
    }
    HandlerConfig& in_process = entry->second.handler.emplace();
    in_process.function = handler.function;
    in_process.idempotent = handler.idempotent;
  };
  add({.name = std::string(kEchoHandler),
       .function = [](std::string_view payload,
                      const std::stop_token&) { return std::string(payload); },
       .idempotent = true});
  for (const Handler& handler : handlers) add(handler);
  return config;
}

Result<Config> parse_config(std::string_view text, const std::filesystem::path& file,
                            Config config) {
  try {
    const toml::table root = toml::parse(text);
    return attempt([&] { return read_config(ConfigValue(root, "", file), std::move(config)); });
  } catch (const toml::parse_error& error) {
    return config_error(file, error.source(), printable(error.description()));
  }
}

Result<Config> load_config(const std::filesystem::path& file, Config config) {
  constexpr std::size_t kLargestFile = 4 * kMiB;
  Result<std::string> text = attempt([&] { return read_file(file, kLargestFile); });
  if (!text) return text.error();
  return parse_config(text.value(), file, std::move(config));
}

}  // namespace poold
