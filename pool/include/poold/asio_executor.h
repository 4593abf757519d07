#pragma once

#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <tuple>
#include <utility>

#include "poold/thread_pool_executor.h"

namespace poold {

/// Runs Boost.Asio's handlers on a pool: `asio::post`, strands and `co_spawn` all take one.
/// ThreadPoolExecutor::get_executor() gives it. The pool must outlive its use.
///
/// Asio cannot cope with a refusal: it hands on the next step of a strand from a destructor, and a
/// timer's completion from a thread of its own. So handlers enter as requeue()'s tasks do, past the
/// queue's bound and during a shutdown(). Once the pool has stopped they are destroyed unrun.
class AsioExecutor {
 public:
  explicit AsioExecutor(ThreadPoolExecutor& pool) : pool_(&pool) {}

  template <class Handler>
  void execute(Handler handler) const {
    std::ignore =
        pool_->requeue([handler = std::move(handler)]() mutable { std::move(handler)(); });
  }

  /// Strands and timers keep their state here. All pools share it.
  static boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) {
    static boost::asio::execution_context context;
    return context;
  }

  static constexpr auto query(boost::asio::execution::blocking_t /*property*/) {
    return boost::asio::execution::blocking_t::never;
  }

  bool operator==(const AsioExecutor&) const = default;

 private:
  ThreadPoolExecutor* pool_;
};

}  // namespace poold
