#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/job_spec.h"
#include "base/limits.h"
#include "base/locations.h"
#include "base/result.h"
#include "base/units.h"
#include "poold/v1/pool.pb.h"

namespace poold {

/// A `[pools.NAME]` table. docs/configuration.md describes each key.
struct PoolConfig {
  v1::PoolSettings settings;  ///< Only those that the file has. See with_defaults().
  bool allow_core_timeout = false;
  bool prestart = false;
  Duration kill_grace = std::chrono::seconds(10);
  std::uint64_t max_output = 4 * kGiB;
  std::optional<Duration> timeout;
  std::filesystem::path work_dir;  ///< Empty for the home of the jobs' account.
  Variables env;
};

using PoolConfigs = std::map<std::string, PoolConfig>;

/// The `[retention]` table: what may be kept of finished jobs.
struct RetentionConfig {
  Duration age = std::chrono::days(7);
  std::uint64_t jobs = 1'000'000;
  std::uint64_t bytes = 16 * kGiB;
};

struct Config {
  std::vector<std::filesystem::path> sockets{personal_socket()};
  std::filesystem::path state_dir = personal_state_dir();
  Duration stop_timeout = std::chrono::seconds(60);
  RetentionConfig retention;
  PoolConfigs pools{{std::string(kDefaultPool), {}}};
};

/// An error starts with the file and the line.
Result<Config> load_config(const std::filesystem::path& file);

/// Likewise for text that came from `file`, which relative paths start from.
Result<Config> parse_config(std::string_view text, const std::filesystem::path& file);

}  // namespace poold
