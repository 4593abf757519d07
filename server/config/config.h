#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/account.h"
#include "base/address.h"
#include "base/job_spec.h"
#include "base/limits.h"
#include "base/locations.h"
#include "base/result.h"
#include "base/units.h"
#include "poold/handler.h"
#include "poold/v1/access.pb.h"
#include "poold/v1/pool.pb.h"

namespace poold {

/// What a `[handlers.NAME]` table has besides a pool's keys.
struct HandlerConfig {
  std::vector<std::string> command;  ///< Of a resident handler.
  HandlerFunction function;          ///< Of one that runs in the daemon.
  bool idempotent = false;
  std::uint64_t max_jobs = 0;
  Duration ready_timeout = std::chrono::minutes(5);
};

/// A `[pools.NAME]` or `[handlers.NAME]` table. docs/configuration.md describes each key.
struct PoolConfig {
  v1::PoolSettings settings;  ///< Only those that the file has. See with_defaults().
  bool allow_core_timeout = false;
  bool prestart = false;
  Duration kill_grace = std::chrono::seconds(10);
  std::uint64_t max_output = 4 * kGiB;
  bool names_max_output = false;
  std::optional<Duration> timeout;
  std::filesystem::path work_dir;  ///< Empty for the home of the jobs' account.
  Variables env;
  v1::Limits limits;
  Account account = this_account();
  bool names_account = false;
  std::optional<HandlerConfig> handler;
  /// Only other nodes have it. This one accepts its jobs, and knows no more than that takes.
  bool runs_elsewhere = false;

  [[nodiscard]] bool is_idempotent() const { return handler && handler->idempotent; }
};

using PoolConfigs = std::map<std::string, PoolConfig>;

/// The `[retention]` table: what may be kept of finished jobs.
struct RetentionConfig {
  Duration age = std::chrono::days(7);
  std::uint64_t jobs = 1'000'000;
  std::uint64_t bytes = 16 * kGiB;
};

/// The `[tls]` table.
struct TlsConfig {
  std::filesystem::path cert;
  std::filesystem::path key;
  std::filesystem::path client_ca;  ///< Empty if clients have no certificates.

  bool operator==(const TlsConfig&) const = default;
};

/// The `[access]` table: who has which role, besides root, the daemon's own account and tokens.
struct AccessConfig {
  std::map<uid_t, v1::Role> users;
  std::map<gid_t, v1::Role> groups;
  std::map<std::string, v1::Role> certificates;  ///< By subject.
  std::set<uid_t> job_accounts;                  ///< They have no role, whatever their groups.
};

/// The keys `store`, `node` and `lease`.
struct SharingConfig {
  std::string url;   ///< Empty for SQLite in the state directory.
  std::string node;  ///< Empty for a name made from the machine's.
  Duration lease = std::chrono::seconds(30);

  bool operator==(const SharingConfig&) const = default;
};

struct Config {
  std::vector<Address> listen{{.socket = personal_socket()}};
  std::optional<Address> metrics_listen;
  std::optional<TlsConfig> tls;
  AccessConfig access;
  std::filesystem::path state_dir = personal_state_dir();
  Duration stop_timeout = std::chrono::seconds(60);
  SharingConfig sharing;
  RetentionConfig retention;
  PoolConfigs pools;
};

/// What holds with no file: the default pool, and one for `echo` and for each of `handlers`.
/// Throws Failure for a handler that has no function, or a name that it cannot have.
[[nodiscard]] Config default_config(const std::vector<Handler>& handlers = {});

/// `config` with what the file says. An error starts with the file and the line.
Result<Config> load_config(const std::filesystem::path& file, Config config = default_config());

/// Likewise for text that came from `file`, which relative paths start from.
Result<Config> parse_config(std::string_view text, const std::filesystem::path& file,
                            Config config = default_config());

}  // namespace poold
