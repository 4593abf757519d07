#pragma once

#include <atomic>
#include <vector>

#include "client/line.h"
#include "client/patience.h"
#include "poold/mutex.h"

namespace poold {

/// What a Client and its streams share: a line to each daemon, of which one is in use.
class Connection {
 public:
  explicit Connection(Endpoint endpoint);

  /// Binds all later calls to the daemon's store, unless that has been done. It comes before
  /// anything that rides through a restart, so a daemon that was never there is not waited for.
  Result<> connect() const;

  /// For one call, which is to use `context` and the line that this returns.
  [[nodiscard]] const Line& prepare(grpc::ClientContext& context) const;
  /// Passes on how a call on that line has ended. After an outage, the next gets another.
  Result<> conclude(const Line& line, Result<> ended) const;

  /// Repeats a call that ends in an outage, until every line has had a try.
  template <class Call>
  auto on_any_line(Call call) const {
    for (std::size_t tries = 1;; ++tries) {
      auto result = call();
      if (result || !is_outage(result.error()) || tries == lines_.size()) return result;
    }
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  const Endpoint endpoint_;
  std::vector<Line> lines_;
  mutable std::atomic<std::size_t> in_use_ = 0;
  mutable Mutex connecting_;
  mutable Mutex mutex_;
  mutable std::string store_id_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
