#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "server/rpc/call.h"
#include "server/rpc/connections.h"

namespace poold::rpc {

/// Takes calls as they arrive, decides which are let in, and knows which are open. For the loop's
/// thread.
class Calls {
 public:
  Calls(Loop& loop, Engine& engine, Access& access, const Connections& connections)
      : loop_(loop), engine_(engine), access_(access), connections_(connections) {}

  /// Gives every call of one method that is let in to `handler`. `method` is the generated
  /// Request... function.
  template <class Kind, class Service, class Method>
  void serve(const Route& route, Service& service, Method method,
             void (*handler)(const std::shared_ptr<Kind>&, Engine&)) {
    const auto call = std::make_shared<Kind>(*this);
    call->await_arrival(service, method, prepare(*call, [=, this, &service] {
                          if (!closed_) serve(route, service, method, handler);
                          if (!call->is_open()) return;
                          if (const Result<> entered = let_in(*call, route, Kind::kIsStream);
                              !entered) {
                            call->fail(entered.error());
                          } else {
                            handler(call, engine_);
                          }
                        }));
  }

  [[nodiscard]] Access& access() const { return access_; }
  /// After a change of access: ends the calls whose callers no longer have the role that they had.
  void review();

  void enter(Phase phase);
  /// Awaits no more calls. Must come before the loop closes.
  void close() { closed_ = true; }

  // Any thread may ask these.
  [[nodiscard]] std::size_t open_count() const { return open_count_; }
  /// Goes up whenever a client has taken something that was sent to it.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }
  [[nodiscard]] std::uint64_t drain_progress() const { return drain_progress_; }

 private:
  friend class Call;

  struct Counts {
    std::size_t calls = 0;
    std::size_t streams = 0;
  };

  void* prepare(Call& call, std::function<void()> arrived);
  /// The checks that every call must pass.
  Result<> let_in(Call& call, const Route& route, bool is_stream);
  [[nodiscard]] Credentials credentials_of(const grpc::ServerContext& context) const;
  Result<> count(Call& call, bool is_stream);
  void end(Call& call);

  Loop& loop_;
  Engine& engine_;
  Access& access_;
  const Connections& connections_;
  Phase phase_ = Phase::kServing;
  bool closed_ = false;
  std::unordered_set<Call*> open_;
  std::unordered_map<std::string, Counts> counts_;  // By caller. Only those with a role get here.
  std::atomic<std::size_t> open_count_ = 0;
  std::atomic<std::uint64_t> progress_ = 0;
  std::atomic<std::uint64_t> drain_progress_ = 0;
};

}  // namespace poold::rpc
