#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "server/jobs/subscriber.h"
#include "server/rpc/timer.h"

namespace poold::rpc {

/// Brings a stream's notices from the writer's thread to the loop, several at a time.
///
/// To wake this loop and the client for every outcome would add a tenth to the cost of a short
/// command. So while a stream has many jobs under way, outcomes gather for a few milliseconds.
class Inbox {
 public:
  /// `handler` runs on the loop, and returns how many jobs the stream still waits for.
  Inbox(Call& call, std::function<std::size_t(std::deque<Notice>)> handler);

  /// For Subscriber::deliver.
  [[nodiscard]] std::function<void(Notice&&)> slot() const;

 private:
  class Box;

  void empty();

  std::function<std::size_t(std::deque<Notice>)> handler_;
  Timer timer_;
  std::shared_ptr<Box> box_;
};

}  // namespace poold::rpc
