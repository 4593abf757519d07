// Wires the parts together, and runs the main thread: signals, new connections and the exit.

#include "server/daemon.h"

#include <spdlog/spdlog.h>

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <list>
#include <optional>

#include "server/host/listener.h"
#include "server/host/process.h"
#include "server/host/state_dir.h"
#include "server/jobs/engine.h"
#include "server/rpc/server.h"
#include "server/store/sqlite_store.h"

namespace poold {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

class Daemon {
 public:
  Daemon(const Config& config, std::function<Result<Config>()> reload)
      : config_(config), reload_(std::move(reload)), state_dir_(config.state_dir) {
    for (const auto& socket : config.sockets) listeners_.emplace_back(io_, socket);
    raise_open_file_limit();
    store_ = open_sqlite_store(state_dir_.database());
    engine_.emplace(
        Engine::Parts{
            .store = *store_,
            .launcher = launcher_,
            .output_dir = state_dir_.outputs(),
            .announce = [this](Phase phase) { asio::post(io_, [this, phase] { enter(phase); }); }},
        config);
    server_.emplace(*engine_);
  }

  void run() {
    state_dir_.link_socket(config_.sockets.front());
    for (Listener& listener : listeners_) {
      listener.start([this](FileDescriptor connection) { server_->adopt(std::move(connection)); });
    }
    await_signal();
    io_.run();
    for (const Listener& listener : listeners_) listener.disconnect_all();
  }

 private:
  void await_signal() {
    signals_.async_wait([this](const boost::system::error_code& cancelled, int signal) {
      if (cancelled) return;
      if (signal == SIGHUP) {
        reload();
      } else {
        stop();
      }
      await_signal();
    });
  }

  void reload() {
    Result<Config> fresh = reload_();
    if (!fresh) {
      spdlog::error("the configuration stays as it is: {}", fresh.error().message());
      return;
    }
    if (fresh->sockets != config_.sockets || fresh->state_dir != config_.state_dir) {
      spdlog::warn("a change of listen or state_dir needs a restart");
    }
    config_.stop_timeout = fresh->stop_timeout;
    engine_->reconfigure(std::move(fresh).value());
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
    if (phase == Phase::kStopped)
      linger(0, deadline_after(kPatience), deadline_after(kLongestLinger));
  }

  // Clients may still be reading drained jobs or output. Each bit of progress renews our patience.
  void linger(std::uint64_t progress, Deadline stalled_at, Deadline last_call) {
    linger_.expires_after(2ms);
    linger_.async_wait([=, this](const boost::system::error_code&) {
      const rpc::Server::Activity now = server_->activity();
      if (now.open_calls == 0 || Deadline::clock::now() >= std::min(stalled_at, last_call)) {
        io_.stop();
      } else {
        linger(now.progress, now.progress == progress ? stalled_at : deadline_after(kPatience),
               last_call);
      }
    });
  }

  static constexpr Duration kPatience = 4500ms;
  static constexpr Duration kLongestLinger = 1min;

  Config config_;
  const std::function<Result<Config>()> reload_;
  bool signalled_ = false;

  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGTERM, SIGINT, SIGHUP};
  asio::steady_timer linger_{io_};
  StateDir state_dir_;
  std::list<Listener> listeners_;
  Launcher launcher_{Launcher::beside_this_program()};
  std::unique_ptr<Store> store_;
  std::optional<Engine> engine_;
  std::optional<rpc::Server> server_;
};

}  // namespace

void run_daemon(const Config& config, const std::function<Result<Config>()>& reload) {
  Daemon(config, reload).run();
  spdlog::info("stopped");
}

}  // namespace poold
