#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>

#include "server/rpc/call.h"

namespace poold::rpc {

/// Takes calls as they arrive, and knows which are open. For the loop's thread.
class Calls {
 public:
  Calls(Loop& loop, Engine& engine, std::string caller)
      : loop_(loop), engine_(engine), caller_(std::move(caller)) {}

  /// Gives every call of one method to `handler`. `method` is the generated Request... function.
  template <class Kind, class Service, class Method>
  void serve(Service& service, Method method,
             void (*handler)(const std::shared_ptr<Kind>&, Engine&)) {
    const auto call = std::make_shared<Kind>(*this);
    call->await_arrival(service, method, prepare(*call, [this, &service, method, handler, call] {
                          if (!closed_) serve(service, method, handler);
                          if (call->is_open() && lets_in(*call)) handler(call, engine_);
                        }));
  }

  void enter(Phase phase);
  /// Awaits no more calls. Must come before the loop closes.
  void close() { closed_ = true; }

  // Any thread may ask these.
  [[nodiscard]] std::size_t open_count() const { return open_count_; }
  /// Goes up whenever a client has taken something that was sent to it.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }

 private:
  friend class Call;

  void* prepare(Call& call, std::function<void()> arrived);
  /// The checks that every call must pass. If it does not, this fails it.
  bool lets_in(Call& call) const;
  void end(Call& call);

  Loop& loop_;
  Engine& engine_;
  const std::string caller_;
  Phase phase_ = Phase::kServing;
  bool closed_ = false;
  std::unordered_set<Call*> open_;
  std::atomic<std::size_t> open_count_ = 0;
  std::atomic<std::uint64_t> progress_ = 0;
};

}  // namespace poold::rpc
