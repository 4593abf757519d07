#include "server/config/config.h"

#include "fuzz.h"
#include "server/config/pool_settings.h"

// toml++ checks the syntax, so the input is made a well-formed value for each key in turn.
void poold::fuzz(std::string_view input) {
  if (input.empty()) return;
  constexpr auto kKeys = std::to_array<std::string_view>({"listen",
                                                          "state_dir",
                                                          "stop_timeout",
                                                          "retention.age",
                                                          "retention.jobs",
                                                          "retention.bytes",
                                                          "pools",
                                                          "pools.a.core_size",
                                                          "pools.a.max_size",
                                                          "pools.a.queue_capacity",
                                                          "pools.a.queue_bytes",
                                                          "pools.a.keep_alive",
                                                          "pools.a.growth",
                                                          "pools.a.prestart",
                                                          "pools.a.work_dir",
                                                          "pools.a.env.A",
                                                          "pools.a.memory",
                                                          "pools.a.cpus",
                                                          "handlers.echo.timeout",
                                                          "metrics_listen"});
  const auto choice = static_cast<unsigned char>(input.front());
  const std::string text(input.substr(1));
  const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  const std::string value = is_number ? text : "'''" + printable(text) + "'''";
  if (text.find('\'') != std::string::npos) return;

  Result<Config> config =
      parse_config(std::string(kKeys[choice % kKeys.size()]) + " = " + value, "/etc/poold.toml");
  if (!accepted(config)) return;
  for (const auto& [name, pool] : config->pools) {
    require(accepted(executor_settings(with_defaults(pool.settings), pool.allow_core_timeout)));
  }
}
