#include "server/config/pool_tables.h"

#include <algorithm>

#include "base/spec_rules.h"
#include "server/config/pool_settings.h"

namespace poold {
namespace {

using Value = const ConfigValue&;
using Keys = std::vector<ConfigValue::Key>;

Variables read_env(Value table) {
  Variables env;
  table.for_each([&env](const std::string& name, Value value) {
    if (!is_variable_name(name)) value.fail("not a name that a variable can have");
    env[name] = value.text();
  });
  return env;
}

template <class T>
T above_zero(Value value, T amount) {
  if (amount == T()) value.fail("must be above zero");
  return amount;
}

std::vector<std::string> read_command(Value list) {
  if (!list.is_array()) list.fail(R"(expected a list, as in ["python3", "handler.py"])");
  v1::JobSpec spec;
  for (Value word : list.elements()) spec.mutable_command()->add_argv(word.text());
  if (!spec.has_command()) list.fail("expected a program");
  list.checked(check_spec(spec));
  return {spec.command().argv().begin(), spec.command().argv().end()};
}

// Those that any pool has.
Keys worker_keys(PoolConfig& pool) {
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
      {"max_output",
       [&](Value value) {
         pool.max_output = value.size();
         pool.names_max_output = true;
       }},
      {"timeout", [&](Value value) { pool.timeout = above_zero(value, value.duration()); }},
  };
}

// Those that are about processes.
Keys process_keys(PoolConfig& pool) {
  const auto limit = [&pool](auto set) {
    return [&pool, set](Value value) {
      set(pool.limits, value);
      value.checked(check_limits(pool.limits));
    };
  };
  return {
      {"kill_grace", [&](Value value) { pool.kill_grace = value.duration(); }},
      {"work_dir", [&](Value value) { pool.work_dir = value.path(); }},
      {"env", [&](Value value) { pool.env = read_env(value); }},
      {"user",
       [&](Value value) {
         pool.account = value.checked(account_named(value.text()));
         pool.names_account = true;
       }},
      {"memory", limit([](v1::Limits& limits, Value value) {
         limits.set_memory_bytes(above_zero(value, value.size()));
       })},
      {"cpus", limit([](v1::Limits& limits, Value value) {
         limits.set_cpus(above_zero(value, value.number()));
       })},
      {"processes", limit([](v1::Limits& limits, Value value) {
         limits.set_processes(above_zero(value, value.count()));
       })},
  };
}

Keys operator+(Keys keys, const Keys& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

void read_pool(Value table, PoolConfig& pool, const Keys& own_keys) {
  table.read_table(worker_keys(pool) + own_keys);
  table.checked(executor_settings(with_defaults(pool.settings), pool.allow_core_timeout));
}

void read_handler(Value table, PoolConfig& pool) {
  HandlerConfig& handler = *pool.handler;
  Keys of_residents =
      process_keys(pool) +
      Keys{{"command", [&](Value value) { handler.command = read_command(value); }},
           {"max_jobs", [&](Value value) { handler.max_jobs = above_zero(value, value.count()); }},
           {"ready_timeout",
            [&](Value value) { handler.ready_timeout = above_zero(value, value.duration()); }}};
  if (table.has("command")) {
    handler = {};
    pool.work_dir = table.directory();
  } else if (handler.function) {
    for (ConfigValue::Key& key : of_residents) {
      key.read = [](Value value) {
        value.fail("this handler runs inside the daemon, with no process");
      };
    }
  }
  read_pool(table, pool, of_residents + Keys{{"idempotent", [&](Value value) {
                                                handler.idempotent = value.boolean();
                                              }}});
  if (!handler.function && handler.command.empty()) table.fail("a handler needs a command");
}

}  // namespace

void read_pools(Value table, PoolConfigs& pools) {
  table.for_each([&pools](const std::string& name, Value value) {
    value.checked(check_name("a pool's", name));
    PoolConfig& pool = pools[name];
    if (pool.handler) value.fail("a handler has this name; its table is under [handlers]");
    read_pool(value, pool, process_keys(pool));
  });
}

void read_handlers(Value table, PoolConfigs& pools) {
  table.for_each([&pools](const std::string& name, Value value) {
    value.checked(check_name("a handler's", name));
    const auto [entry, is_new] = pools.try_emplace(name);
    PoolConfig& pool = entry->second;
    if (is_new) pool.handler.emplace();
    if (!pool.handler) value.fail("a pool has this name");
    read_handler(value, pool);
  });
}

bool is_pool_key(std::string_view name) {
  PoolConfig any;
  return std::ranges::count(worker_keys(any) + process_keys(any), name, &ConfigValue::Key::name) !=
         0;
}

}  // namespace poold
