#pragma once

#include "server/store/store.h"

// What every kind of store has to know about its rows.
namespace poold {

/// Throws Failure for bytes that are no such message.
template <class Message>
Message parse_record(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "the store holds a damaged record"));
  }
  return message;
}

[[nodiscard]] StoredJob job_from(std::string_view status, std::string_view spec,
                                 std::string_view caller);

[[nodiscard]] inline bool gave_up_key(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_DISCARDED || job.state() == v1::JOB_STATE_DRAINED;
}

/// The job's labels, each as NAME=VALUE.
[[nodiscard]] std::vector<std::string> labels_of(const StoredJob& job);

/// The table `blocks` says which blocks of this many ids have a job of which pool or caller, so
/// that a listing can pass over the rest. An index of the jobs would add a page to every commit.
/// The number is part of the format.
inline constexpr std::uint64_t kIdsPerBlock = 1024;
using BlockEntry = std::tuple<std::string_view, std::uint64_t>;
[[nodiscard]] std::vector<BlockEntry> blocks_of(const std::vector<Changes::JobChange>& changes);

/// Works out the bytes of a job that has just finished, and adds them to `history`.
Finished count_finished(const StoredJob& job, std::size_t status_bytes, const SmallOutput& output,
                        History& history);

/// The error for an id that no job has.
[[nodiscard]] Error missing_job(std::uint64_t id, std::uint64_t last_id);

/// Throws Failure if the store has a format that only a later poold knows.
void require_known_format(std::uint64_t format, std::uint64_t latest);

/// Finds keys. A batch's keys ascend, so one look at the index usually answers for all.
class KeyFinder {
 public:
  /// The caller's first key from the one that is sought, and its job. Empty if there is none.
  using Next = std::pair<std::string, std::uint64_t>;

  template <class Look>
  std::optional<std::uint64_t> find(const std::string& caller, std::string_view key, Look look) {
    if (!from_.empty() && caller == caller_ && key >= from_ && (until_.empty() || key < until_))
      return {};
    Next next = look();
    if (next.first == key) return next.second;
    caller_ = caller;
    from_ = key;
    until_ = std::move(next.first);
    return {};
  }

  /// Must follow every commit.
  void forget() { from_.clear(); }

 private:
  // Keys that no job has.
  std::string caller_;
  std::string from_;
  std::string until_;
};

}  // namespace poold
