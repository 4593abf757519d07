#pragma once

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/status.h"
#include "server/jobs/engine.h"
#include "server/rpc/access.h"
#include "server/rpc/loop.h"

// The three kinds of call, for the loop's thread. A call stays alive while anything waits on it.
namespace poold::rpc {

class Calls;

/// One RPC, and who may use it.
struct Route {
  const char* name;
  /// ROLE_UNSPECIFIED opens it to those who show nothing at all.
  v1::Role role = v1::ROLE_ADMIN;
};

class Call : public std::enable_shared_from_this<Call> {
 public:
  explicit Call(Calls& calls) : calls_(calls) {}
  virtual ~Call() = default;

  /// Ends the call, unless it has ended.
  virtual void end_with(const grpc::Status& status) = 0;
  void fail(const Error& error) { end_with(to_status(error)); }

  /// Whether it can still be answered.
  [[nodiscard]] bool is_open() const { return !answered_ && !done_ && !loop().is_closed(); }
  /// Runs `action` when the call is over, however it ended, and holds it until then.
  void on_done(Task action) { on_done_.push_back(std::move(action)); }
  /// Keeps a handler's state for as long as the call's callbacks can run.
  template <class State>
  State& keep(const std::shared_ptr<State>& state) {
    on_done([state] {});
    return *state;
  }
  /// Lets it go on even if its caller loses its role.
  void outlast_access() { outlasts_access_ = true; }
  /// Runs `action` now, and whenever the engine enters a later phase, or loses or regains its
  /// store.
  void on_phase(std::function<void(Phase)> action);

  /// A callback for any thread. It runs `handler` on the loop, if the call is still open.
  template <class Argument>
  std::function<void(Argument)> on_loop(std::function<void(Argument)> handler) {
    struct Target {
      std::shared_ptr<Call> call;
      std::function<void(Argument)> handler;
    };
    auto target = std::make_shared<Target>(Target{shared_from_this(), std::move(handler)});
    return [target](Argument argument) {
      target->call->loop().post([target, argument = std::move(argument)]() mutable {
        if (target->call->is_open()) target->handler(std::move(argument));
      });
    };
  }

  /// Likewise for the engine's replies. An error fails the call instead.
  template <class T>
  Reply<T> on_reply(std::function<void(T)> handler) {
    return on_loop<Result<T>>([this, handler = std::move(handler)](Result<T> result) {
      if (result) {
        handler(std::move(result).value());
      } else {
        fail(result.error());
      }
    });
  }

  [[nodiscard]] Loop& loop() const;
  [[nodiscard]] const Caller& caller() const { return caller_; }
  [[nodiscard]] Calls& calls() const { return calls_; }
  [[nodiscard]] Phase phase() const;

  /// The daemon waits for a drain however long it takes, as long as it goes on.
  void note_drain_progress();

 protected:
  /// False if it is too late. Otherwise the caller must send the status, with finishing_tag().
  bool begin_answer() { return is_open() && !std::exchange(answered_, true); }
  void* finishing_tag();
  void note_progress();

  grpc::ServerContext& context() { return context_; }

 private:
  friend class Calls;

  Calls& calls_;
  grpc::ServerContext context_;
  Credentials credentials_;
  Caller caller_;
  std::size_t* open_like_it_ = nullptr;  // Its caller's count, once it has been let in.
  Operation arriving_;
  Operation finishing_;
  Operation ending_;
  bool outlasts_access_ = false;
  bool answered_ = false;
  bool done_ = false;
  std::vector<Task> on_done_;
  std::function<void(Phase)> on_phase_;
};

/// One request, one response.
template <class Request, class Response>
class UnaryCall final : public Call {
 public:
  using Call::Call;

  static constexpr bool kIsStream = false;

  Request& request() { return request_; }

  void finish(const Response& response) {
    if (begin_answer()) io_.Finish(response, grpc::Status::OK, finishing_tag());
  }

  void end_with(const grpc::Status& status) override {
    if (begin_answer()) io_.FinishWithError(status, finishing_tag());
  }

  /// A callback for the engine, which finishes the call with what it is given.
  Reply<Response> reply() {
    return on_reply<Response>([this](const Response& response) { finish(response); });
  }

  template <class Service, class Method>
  void await_arrival(Service& service, Method method, void* tag) {
    (service.*method)(&context(), &request_, &io_, loop().queue(), loop().queue(), tag);
  }

 private:
  Request request_;
  grpc::ServerAsyncResponseWriter<Response> io_{&context()};
};

/// A call with a stream of responses.
template <class Response, class Io>
class RespondingCall : public Call {
 public:
  using Call::Call;

  static constexpr bool kIsStream = true;

  [[nodiscard]] bool can_write() const { return is_open() && !writing_.pending(); }

  /// Needs can_write(). Runs `next` when the next write may start, if the call is still open.
  void write(const Response& response, std::function<void()> next) {
    io_.Write(response,
              writing_.then([this, self = shared_from_this(), next = std::move(next)](bool ok) {
                note_progress();
                if (status_ && !loop().is_closed()) {
                  io_.Finish(*status_, finishing_tag());
                } else if (!ok) {
                  end_with(grpc::Status::CANCELLED);
                } else if (is_open()) {
                  next();
                }
              }));
  }

  /// Ends the call, after the write that is under way.
  void end_with(const grpc::Status& status) override {
    if (!begin_answer()) return;
    status_ = status;
    if (!writing_.pending()) io_.Finish(*status_, finishing_tag());
  }

  void finish() { end_with(grpc::Status::OK); }

 protected:
  Io& io() { return io_; }

 private:
  Io io_{&context()};
  Operation writing_;
  std::optional<grpc::Status> status_;
};

/// One request, a stream of responses.
template <class Request, class Response>
class StreamCall final : public RespondingCall<Response, grpc::ServerAsyncWriter<Response>> {
 public:
  using RespondingCall<Response, grpc::ServerAsyncWriter<Response>>::RespondingCall;

  Request& request() { return request_; }

  template <class Service, class Method>
  void await_arrival(Service& service, Method method, void* tag) {
    grpc::ServerCompletionQueue* const queue = this->loop().queue();
    (service.*method)(&this->context(), &request_, &this->io(), queue, queue, tag);
  }

 private:
  Request request_;
};

/// A stream each way.
template <class Request, class Response>
class DuplexCall final
    : public RespondingCall<Response, grpc::ServerAsyncReaderWriter<Response, Request>> {
 public:
  using RespondingCall<Response, grpc::ServerAsyncReaderWriter<Response, Request>>::RespondingCall;

  [[nodiscard]] bool can_read() const { return this->is_open() && !reading_.pending(); }

  /// Needs can_read(). Gives `next` the next request, or null if the client has sent its last.
  void read(std::function<void(Request*)> next) {
    this->io().Read(&request_, reading_.then([this, self = this->shared_from_this(),
                                              next = std::move(next)](bool ok) {
      if (this->is_open()) next(ok ? &request_ : nullptr);
    }));
  }

  template <class Service, class Method>
  void await_arrival(Service& service, Method method, void* tag) {
    grpc::ServerCompletionQueue* const queue = this->loop().queue();
    (service.*method)(&this->context(), &this->io(), queue, queue, tag);
  }

 private:
  Request request_;
  Operation reading_;
};

}  // namespace poold::rpc
