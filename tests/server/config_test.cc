#include "server/config/config.h"

#include <gmock/gmock.h>

#include "server/config/pool_settings.h"

namespace poold {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Pair;

Result<Config> parse(std::string_view text) { return parse_config(text, "/etc/poold/poold.toml"); }

v1::PoolSettings default_pool_of(std::string_view text) {
  return with_defaults(parse(text)->pools.at("default").settings);
}

TEST(Config, AnEmptyFileGivesOnePoolWithTheDefaults) {
  const v1::PoolSettings settings = default_pool_of("");
  EXPECT_EQ(settings.core_size(), usable_cpus());
  EXPECT_EQ(settings.max_size(), usable_cpus());
  EXPECT_EQ(settings.queue_capacity(), 100'000);
  EXPECT_EQ(settings.queue_bytes(), 256 * kMiB);
  EXPECT_EQ(settings.rejection(), v1::REJECTION_POLICY_ABORT);
}

TEST(Config, EitherSizeAloneMakesAValidPair) {
  EXPECT_EQ(default_pool_of("pools.default.core_size = 100").max_size(), 100);
  EXPECT_EQ(default_pool_of("pools.default.core_size = 0").max_size(), 1);
  EXPECT_EQ(default_pool_of("pools.default.max_size = 1").core_size(), 1);
}

TEST(Config, EveryKeyIsReadAndPathsStartAtTheFile) {
  Result<Config> config = parse(R"(
      listen = ["unix:/run/a.sock", "unix:b.sock"]
      state_dir = "../state"
      stop_timeout = 90
      [pools.video]
      core_size = 1
      max_size = 8
      queue_capacity = "unbounded"
      queue_bytes = "1GiB"
      keep_alive = "1.5s"
      allow_core_timeout = true
      prestart = true
      growth = "eager"
      rejection = "discard-oldest"
      kill_grace = "1m"
      max_output = 1000
      timeout = "2h"
      work_dir = "work"
      env = {TZ = "UTC"})");
  EXPECT_THAT(config->listen, ElementsAre(Address{"/run/a.sock"}, Address{"/etc/poold/b.sock"}));
  EXPECT_EQ(config->state_dir, "/etc/state");
  EXPECT_EQ(config->stop_timeout, 90s);
  EXPECT_TRUE(config->pools.contains("default"));

  const PoolConfig& pool = config->pools.at("video");
  const Settings expected{.core_size = 1,
                          .max_size = 8,
                          .queue_capacity = kUnbounded,
                          .keep_alive = 1500ms,
                          .allow_core_timeout = true,
                          .growth = Growth::kEager};
  EXPECT_EQ(executor_settings(with_defaults(pool.settings), pool.allow_core_timeout).value(),
            expected);
  EXPECT_EQ(pool.settings.queue_bytes(), kGiB);
  EXPECT_EQ(pool.settings.rejection(), v1::REJECTION_POLICY_DISCARD_OLDEST);
  EXPECT_TRUE(pool.prestart);
  EXPECT_EQ(pool.kill_grace, 1min);
  EXPECT_EQ(pool.max_output, 1000);
  EXPECT_EQ(pool.timeout, 2h);
  EXPECT_EQ(pool.work_dir, "/etc/poold/work");
  EXPECT_THAT(pool.env, ElementsAre(Pair("TZ", "UTC")));
}

TEST(Config, AByteOrderMarkAndCrlfMakeNoDifference) {
  EXPECT_EQ(default_pool_of("\xEF\xBB\xBF[pools.default]\r\n\r\ncore_size = 3").core_size(), 3);
}

TEST(Config, AnErrorGivesTheFileTheLineAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"\nlisen = []", "2: lisen: unknown key; the nearest valid one is 'listen'"},
           {"core_size = 2", "1: core_size: this key belongs to a pool"},
           {"[pools.a]\n\nmax_size = '2'", "3: pools.a.max_size: expected a whole number"},
           {"[pools.a]\nmax_size = -2", "2: pools.a.max_size: -2 is out of range"},
           {"[pools.a]\nqueue_capacity = -1",
            "2: pools.a.queue_capacity: '-1' is not a number of jobs"},
           {"[pools.a]\nrejection = 'drop'", "2: pools.a.rejection: 'drop' is not one of: abort"},
           {"[pools.a]\nkeep_alive = 0\nallow_core_timeout = true",
            "1: pools.a: keep_alive must be above zero"},
           {"[pools.'a b']", "1: pools.a b: a pool's name has 1 to 64 letters"},
           {"[handlers.a]\nidempotent = true", "1: handlers.a: a handler needs a command"},
           {"[handlers.a]\ncommand = 'python3 a.py'", "2: handlers.a.command: expected a list"},
           {"[handlers.default]", "1: handlers.default: a pool has this name"},
           {"[pools.echo]", "1: pools.echo: a handler has this name"},
           {"[handlers.echo]\nmemory = '1G'", "2: handlers.echo.memory: this handler runs inside"},
           {"[pools.a]\ncpus = 0.001", "2: pools.a.cpus: cpus must be from"},
           {"[pools.a]\nstore = ''", "2: pools.a.store: this key belongs at the top"},
           {"node = 'a'", "1: node: this is for daemons that share a database"},
           {"pools = 3", "1: pools: expected a table"},
           {"listen = []", "1: listen: expected at least one address"},
           {"\n\n[pools", "3: "}}) {
    const Result<Config> config = parse(text);
    ASSERT_FALSE(config) << text;
    EXPECT_THAT(config.error().message(), testing::StartsWith("/etc/poold/poold.toml:" + message));
  }
}

}  // namespace
}  // namespace poold
