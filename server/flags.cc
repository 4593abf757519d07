#include "server/flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "server/host/certificate.h"
#include "server/store/postgres/connection.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

// The system service's. deploy/ makes them.
constexpr const char* kSystemConfig = "/etc/poold/poold.toml";
constexpr const char* kSystemStateDir = "/var/lib/poold";
constexpr const char* kDaemonAccount = "poold";
constexpr const char* kJobAccount = "poold-job";

void set_accounts(Config& config, bool is_system) {
  const std::optional<Account> usual =
      is_system ? std::optional(account_named(kJobAccount).value()) : std::nullopt;
  for (auto& [name, pool] : config.pools) {
    if (usual && !pool.names_account) pool.account = *usual;
    const bool is_the_daemons =
        pool.account.uid == 0 ||
        (is_system ? pool.account.name == kDaemonAccount : pool.account.uid == geteuid());
    if (usual && is_the_daemons) {
      throw Failure(
          invalid_argument(fmt::format("the jobs of '{}' would run as {}, and so could take the "
                                       "daemon over; name another account",
                                       name, in_quotes(pool.account.name))));
    }
    if (!is_the_daemons) config.access.job_accounts.insert(pool.account.uid);
  }
}

void settle_tls(Config& config) {
  const TlsConfig files = tls_files(config);
  std::error_code unknown;
  if (config.tls || exists(files.cert, unknown) || unknown) config.tls = files;
  if (config.tls) check_certificate(files);
  if (!config.access.certificates.empty() && files.client_ca.empty()) {
    throw Failure(invalid_argument("[access.certificates] needs client_ca under [tls]"));
  }
  for (const Address& address : config.listen) {
    if (address.is_unix() || address.is_loopback() || config.tls) continue;
    throw Failure(
        invalid_argument(fmt::format("{} can be reached from other machines, so it needs TLS: add "
                                     "cert and key under [tls], or run "
                                     "poold once with --make-certificate HOST",
                                     address.text())));
  }
}

// Whoever can use the database can make tokens, and jobs run as another account.
void check_store(const std::string& url, const fs::path& file) {
  if (url.empty() || !postgres::check_url(url)) return;
  if (std::error_code unknown;
      (status(file, unknown).permissions() & fs::perms::others_read) == fs::perms::none) {
    return;
  }
  throw Failure(invalid_argument(fmt::format(
      "{}: store has a password, and every account can read this file; move the password to "
      "~/.pgpass, or take that right away with chmod o-r",
      printable(file.native()))));
}

}  // namespace

Config configuration(const Flags& flags, const std::vector<Handler>& handlers) {
  std::error_code unreadable;
  const fs::path file =
      flags.config.value_or(flags.system ? kSystemConfig : personal_config_file());
  Config config = default_config(handlers);
  if (flags.system) {
    config.listen = {{.socket = kSystemSocket}};
    config.state_dir = kSystemStateDir;
  }
  if (flags.config || exists(file, unreadable) || unreadable) {
    config = load_config(file, std::move(config)).value();
    check_store(config.sharing.url, file);
  }
  if (flags.state_dir) config.state_dir = fs::absolute(*flags.state_dir);
  if (!flags.listen.empty()) config.listen.clear();
  for (const std::string& address : flags.listen)
    config.listen.push_back(parse_address(address).value());
  for (const Address& address : config.listen) {
    parse_address(address.text()).value();  // The default may be too long as well.
    if (std::ranges::count(config.listen, address) > 1) {
      throw Failure(invalid_argument("listen has " + in_quotes(address.text()) + " twice"));
    }
  }
  set_accounts(config, flags.system);
  return config;
}

TlsConfig tls_files(const Config& config) {
  TlsConfig files = config.tls.value_or(TlsConfig());
  if (files.cert.empty()) {
    files.cert = config.state_dir / "server.pem";
    files.key = config.state_dir / "server.key";
  }
  return files;
}

Result<Config> configuration_to_serve(const Flags& flags, const std::vector<Handler>& handlers) {
  return attempt([&] {
    Config config = configuration(flags, handlers);
    settle_tls(config);
    return config;
  });
}

}  // namespace poold
