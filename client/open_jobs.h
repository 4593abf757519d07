#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/patience.h"
#include "poold/deadline.h"
#include "poold/v1/job_service.pb.h"

namespace poold {

/// The jobs of a JobStream that it has yet to hear the last of, across the calls that carry them.
/// A call numbers the jobs that it is sent, and this turns its numbers into the stream's.
class OpenJobs {
 public:
  OpenJobs(bool awaits_outcomes, WhenFull when_full, Duration patience, bool has_fallbacks);

  void add(v1::JobSpec spec);
  void add(std::uint64_t id);

  /// Every job is to be sent again, on a new call.
  void start_over();
  [[nodiscard]] bool has_unsent() const;
  /// When they may be sent.
  [[nodiscard]] Deadline next_send() const { return next_send_; }
  /// Moves the next few into `request`, which must have none.
  void fill(v1::SubmitStreamRequest& request);

  /// Keeps what is news in a response, under the stream's numbers.
  [[nodiscard]] v1::SubmitStreamResponse hear(v1::SubmitStreamResponse response);

  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  /// The size of the specs that have no verdict yet.
  [[nodiscard]] std::size_t undecided_bytes() const { return undecided_bytes_; }
  /// Set once the daemon has turned a job away because it is shutting down, or has lost its store.
  /// That job is kept for the next call, and no more are sent to this one.
  [[nodiscard]] const std::optional<v1::Error>& turned_away() const { return turned_away_; }
  /// Whether this call has nothing more to tell.
  [[nodiscard]] bool call_is_spent() const { return on_call_.empty() && !has_unsent(); }

 private:
  struct Entry {
    std::optional<std::string> spec;  // Until it has an id.
    std::uint64_t id = 0;
    std::size_t bytes = 0;
    std::optional<Deadline> first_sent = {};
    bool has_verdict = false;
  };

  bool sends_again(std::uint64_t index, const Error& refusal);
  // True if it is news.
  bool hear(v1::Verdict& verdict, std::vector<v1::Outcome>& expired);
  bool hear(v1::Outcome& outcome);

  const bool awaits_outcomes_;
  const WhenFull when_full_;
  const Duration patience_;
  const bool has_fallbacks_;
  const std::string key_prefix_;
  std::uint64_t added_ = 0;
  std::map<std::uint64_t, Entry> jobs_;
  std::size_t undecided_bytes_ = 0;
  std::uint64_t last_heard_id_ = 0;

  // Backing off. After a rejection, one job at a time is on its way, and one more for each that is
  // accepted.
  std::set<std::uint64_t> rejected_;
  Deadline next_send_;
  std::optional<Deadline> give_up_at_;
  std::size_t window_ = SIZE_MAX;
  std::size_t on_their_way_ = 0;

  std::uint64_t next_to_send_ = 0;
  std::uint64_t sent_on_call_ = 0;
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> on_call_;
  std::optional<v1::Error> turned_away_;
};

}  // namespace poold
