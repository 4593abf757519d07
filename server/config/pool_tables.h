#pragma once

#include "server/config/config.h"
#include "server/config/config_value.h"

// Reading `[pools]` and `[handlers]`. These throw Failure.
namespace poold {

void read_pools(const ConfigValue& table, PoolConfigs& pools);
void read_handlers(const ConfigValue& table, PoolConfigs& pools);

[[nodiscard]] bool is_pool_key(std::string_view name);

}  // namespace poold
