#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "poold/mutex.h"

namespace poold {

/// Connections for reading: one for each thread that is at it, so none waits for another.
template <class Connection>
class ConnectionPool {
 public:
  explicit ConnectionPool(std::function<std::unique_ptr<Connection>()> connect)
      : connect_(std::move(connect)) {}

  template <class Function>
  std::invoke_result_t<Function, Connection&> with_connection(Function use) {
    const auto give_back = [this](Connection* connection) {
      const MutexLock lock(mutex_);
      idle_.emplace_back(connection);
    };
    const std::unique_ptr<Connection, decltype(give_back)> loan(take().release(), give_back);
    return use(*loan);
  }

 private:
  std::unique_ptr<Connection> take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return connect_();
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  const std::function<std::unique_ptr<Connection>()> connect_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
