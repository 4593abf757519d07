// Wires the parts together, and runs the main thread: signals, new connections and the exit.

#include "server/daemon.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <list>
#include <optional>

#include "base/text.h"
#include "server/host/listener.h"
#include "server/host/metrics.h"
#include "server/host/metrics_endpoint.h"
#include "server/host/process.h"
#include "server/host/service_manager.h"
#include "server/host/state_dir.h"
#include "server/jobs/engine.h"
#include "server/rpc/server.h"
#include "server/store/postgres/store.h"
#include "server/store/sqlite/store.h"

namespace poold {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

std::vector<Account> accounts_in(const Config& config) {
  std::vector<Account> accounts;
  accounts.reserve(config.pools.size());
  for (const auto& [name, pool] : config.pools) accounts.push_back(pool.account);
  return accounts;
}

std::unique_ptr<Store> open_store(const SharingConfig& sharing, const StateDir& state_dir) {
  if (sharing.url.empty()) return open_sqlite_store(state_dir.database());
  if (exists(state_dir.database())) {
    spdlog::warn("the jobs and tokens in {} are not used while store is set",
                 printable(state_dir.database().native()));
  }
  const Membership membership{.url = sharing.url,
                              .node = sharing.node.empty() ? state_dir.node_name() : sharing.node,
                              .home = state_dir.identity(),
                              .lease = sharing.lease};
  spdlog::info("this is the node '{}'", membership.node);
  return open_postgres_store(membership);
}

// A daemon that has all but stopped must not be reported as killed.
struct IgnoreSignalsAtTheEnd {
  ~IgnoreSignalsAtTheEnd() {
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) std::signal(signal, SIG_IGN);
  }
};

class Daemon {
 public:
  Daemon(const Config& config, std::function<Result<Config>()> reload,
         const std::filesystem::path& launcher)
      : config_(config),
        reload_(std::move(reload)),
        state_dir_(config.state_dir),
        launcher_(launcher, Delegation::take(), accounts_in(config),
                  state_dir_.await_earlier_jobs()) {
    give_up_privileges();
    for (const Address& address : config.listen) listeners_.emplace_back(io_, address);
    if (config.metrics_listen) metrics_listener_.emplace(io_, *config.metrics_listen);
    raise_open_file_limit();
    store_ = open_store(config.sharing, state_dir_);
    engine_.emplace(
        Engine::Parts{.store = *store_,
                      .launcher = launcher_,
                      .output_dir = store_->shared() == nullptr ? state_dir_.outputs()
                                                                : state_dir_.fresh_spool(),
                      .announce = on_main<Phase>([this](Phase phase) { enter(phase); }),
                      .announce_tokens = on_main<Tokens>(
                          [this](Tokens tokens) { server_->set_tokens(std::move(tokens)); })},
        config);
    server_.emplace(*engine_, config);
    // Not before, since all of the above may wait for long.
    for (const int signal : {SIGTERM, SIGINT}) signals_.add(signal);
  }

  void run() {
    const auto local = std::ranges::find_if(config_.listen, &Address::is_unix);
    if (local != config_.listen.end()) {
      state_dir_.link_socket(local->socket);
    } else {
      spdlog::warn("listen has no unix: address, so only a token or a certificate can make tokens");
    }
    share_sockets();
    if (metrics_listener_) {
      metrics_listener_->start([this](FileDescriptor connection, const Peer&) {
        metrics_.serve(std::move(connection));
      });
      spdlog::info("metrics are at http://{}/metrics", metrics_listener_->address().text());
    }
    std::vector<std::string> addresses;
    for (Listener& listener : listeners_) {
      listener.start(std::bind_front(&rpc::Server::adopt, &*server_));
      addresses.push_back(printable(listener.address().text()));
    }
    spdlog::info("listening on {}", fmt::join(addresses, " and "));
    await_signal();
    service_manager::report_ready();
    report_progress();
    io_.run();
  }

 private:
  template <class T>
  std::function<void(T)> on_main(const std::function<void(T)>& action) {
    return [this, action](T value) { asio::post(io_, std::bind_front(action, std::move(value))); };
  }

  void share_sockets() {
    const AccessConfig& access = config_.access;
    for (const Listener& listener : listeners_)
      listener.set_shared(!access.users.empty() || !access.groups.empty());
  }

  // The question goes by the threads that handle calls and commit jobs, and back to this one.
  void measure(std::function<void(const Measurements&)> use) {
    server_->post([this, use = std::move(use)]() mutable {
      engine_->measure([this, use = std::move(use)](Result<Measurements> now) {
        asio::post(io_, [use, now = std::move(now).value()] { use(now); });
      });
    });
  }

  void report_progress() {
    const std::optional<Duration> interval = service_manager::progress_interval();
    if (!interval) return;
    measure([this, interval](const Measurements& now) {
      service_manager::report_progress(now, phase_ == Phase::kServing    ? "Serving"
                                            : phase_ == Phase::kDraining ? "Draining"
                                                                         : "Stopping");
      // It needs this long at most once its last job has ended.
      if (phase_ >= Phase::kStopping) service_manager::report_stopping(2 * kLongestLinger);
      progress_.expires_after(*interval);
      progress_.async_wait([this](const boost::system::error_code&) { report_progress(); });
    });
  }

  void await_signal() {
    signals_.async_wait([this](const boost::system::error_code& cancelled, int signal) {
      if (cancelled) return;
      if (signal == SIGHUP) {
        if (phase_ < Phase::kStopping) reload();
      } else {
        stop();
      }
      await_signal();
    });
  }

  void reload() {
    service_manager::report_reloading();
    if (Result<Config> fresh = reload_()) {
      adopt(std::move(fresh).value());
    } else {
      spdlog::error("the configuration stays as it is: {}", fresh.error().message());
    }
    // Whoever asked for it may count on it once the other threads have caught up.
    measure([](const Measurements&) { service_manager::report_ready(); });
  }

  void adopt(Config fresh) {
    if (fresh.listen != config_.listen || fresh.metrics_listen != config_.metrics_listen ||
        fresh.tls != config_.tls || fresh.state_dir != config_.state_dir ||
        fresh.sharing != config_.sharing) {
      spdlog::warn(
          "a change of listen, metrics_listen, [tls], state_dir, store, node or lease needs a "
          "restart");
    }
    config_.stop_timeout = fresh.stop_timeout;
    fresh.access.job_accounts.merge(
        config_.access.job_accounts);  // Their jobs may still be running.
    config_.access = fresh.access;
    server_->configure(fresh.access);
    share_sockets();
    engine_->reconfigure(std::move(fresh));
    spdlog::info("configuration reloaded");
  }

  void stop() {
    const Duration timeout = std::exchange(signalled_, true) ? 0s : config_.stop_timeout;
    spdlog::info("stopping: queued jobs are kept, and running ones have {} to finish",
                 format_duration(timeout));
    engine_->stop(timeout);
  }

  void enter(Phase phase) {
    server_->announce(phase);
    if (std::exchange(phase_, phase) != phase && phase == Phase::kStopped)
      linger({}, deadline_after(kPatience), deadline_after(kLongestLinger));
  }

  // Clients may still be reading drained jobs or output. Each bit of progress renews our patience.
  void linger(rpc::Server::Activity before, Deadline stalled_at, Deadline last_call) {
    linger_.expires_after(2ms);
    linger_.async_wait([=, this](const boost::system::error_code&) {
      const rpc::Server::Activity now = server_->activity();
      if (now.open_calls == 0 || Deadline::clock::now() >= std::min(stalled_at, last_call)) {
        io_.stop();
      } else {
        linger(now, now.progress == before.progress ? stalled_at : deadline_after(kPatience),
               now.drain_progress == before.drain_progress ? last_call
                                                           : deadline_after(kLongestLinger));
      }
    });
  }

  static constexpr Duration kPatience = 4500ms;
  static constexpr Duration kLongestLinger = 1min;

  Config config_;
  const std::function<Result<Config>()> reload_;
  bool signalled_ = false;
  Phase phase_ = Phase::kServing;

  StateDir state_dir_;
  Launcher launcher_;
  IgnoreSignalsAtTheEnd ignore_signals_;  // Once signals_ has gone.
  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGHUP};
  asio::steady_timer linger_{io_};
  asio::steady_timer progress_{io_};
  std::list<Listener> listeners_;
  std::optional<Listener> metrics_listener_;
  MetricsEndpoint metrics_{
      io_, [this](const std::function<void(std::string)>& respond) {
        measure([respond](const Measurements& now) { respond(metrics_page(now)); });
      }};
  std::unique_ptr<Store> store_;
  std::optional<Engine> engine_;
  std::optional<rpc::Server> server_;
};

}  // namespace

void run_daemon(const Config& config, const std::function<Result<Config>()>& reload,
                const std::filesystem::path& launcher) {
  Daemon(config, reload, launcher).run();
  spdlog::info("stopped");
}

}  // namespace poold
