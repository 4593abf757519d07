#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "poold/v1/job_service.pb.h"
#include "server/jobs/subscriber.h"

namespace poold::rpc {

/// What a stream has yet to send, in bounded memory however slowly its client reads.
class Outbox {
 public:
  /// A bulky outcome that was dropped, and must be asked for again.
  struct Postponed {
    std::uint64_t index = 0;
    std::uint64_t id = 0;
    std::size_t bytes = 0;
    bool is_brief = false;
    std::shared_ptr<Hold> hold;
  };

  void add_verdict(Notice& notice);
  /// False if it has been postponed instead.
  bool add_outcome(Notice& notice, bool will_read_output);

  [[nodiscard]] bool empty() const { return responses_.empty(); }
  v1::SubmitStreamResponse take();

  /// Those for which there is room now. Each must be held until it is added again.
  std::vector<Postponed> take_postponed();
  /// Whether the client has so much left to take that it should be given no more.
  [[nodiscard]] bool client_lags() const;
  /// Likewise for output that it has yet to fetch. This lets go of what it has fetched.
  [[nodiscard]] bool has_much_unread();
  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }

 private:
  struct Unread {
    std::shared_ptr<Hold> hold;
    std::uint64_t bytes = 0;
  };

  v1::SubmitStreamResponse& open_response(std::size_t bytes);
  void hold_until_read(std::shared_ptr<Hold> hold, const v1::Outcome& outcome);

  std::deque<v1::SubmitStreamResponse> responses_;
  std::size_t last_response_bytes_ = 0;
  std::deque<Postponed> postponed_;
  std::vector<Unread> unread_;
  std::shared_ptr<Hold> latest_;
};

}  // namespace poold::rpc
