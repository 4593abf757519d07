#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "poold/mutex.h"
#include "poold/task.h"

namespace poold::rpc {

/// A gRPC operation that may be under way, and what is to follow it.
class Operation {
 public:
  /// The tag to start the operation with. Whatever `next` holds lives until it has run.
  void* then(std::function<void(bool ok)> next) {
    next_ = std::move(next);
    return this;
  }

  [[nodiscard]] bool pending() const { return next_ != nullptr; }
  void complete(bool ok) { std::exchange(next_, nullptr)(ok); }
  /// For an operation that gRPC will never complete.
  void abandon() { next_ = nullptr; }

 private:
  std::function<void(bool)> next_;
};

/// The one thread on which all calls are handled, so that they need no locks. Nothing on it blocks.
///
/// It uses a completion queue, not gRPC's callback API, whose threads in 1.51 sleep for 100 ms
/// after each idle second.
class Loop {
 public:
  explicit Loop(std::unique_ptr<grpc::ServerCompletionQueue> queue) : queue_(std::move(queue)) {}
  ~Loop() { close(); }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Once the server has been built.
  void start();

  /// Runs `step` on the loop, after those posted before it. Any thread may call this.
  void post(Task step);

  /// Once the server has shut down: finishes what is under way and joins. Later steps are dropped.
  void close();

  /// For the loop's thread. Once it is, starting an operation would abort the program.
  [[nodiscard]] bool is_closed() const { return closed_; }

  [[nodiscard]] grpc::ServerCompletionQueue* queue() const { return queue_.get(); }

 private:
  void run_posted();

  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Mutex mutex_;
  std::vector<Task> posted_ POOLD_GUARDED_BY(mutex_);  // Not empty: the doorbell is ringing.
  bool closed_ = false;                                // Set by the loop, under the mutex.
  grpc::Alarm doorbell_;
  Operation ringing_;
  std::thread thread_;
};

}  // namespace poold::rpc
