#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <vector>

#include "poold/thread_pool_executor.h"
#include "server/jobs/subscriber.h"
#include "server/jobs/writer.h"
#include "server/run/output.h"
#include "server/store/store.h"

namespace poold {

class Pool;

/// Who decides that a handler call starts. An idempotent one need not wait for the writer to, so a
/// worker and the writer may race for it, and the first to move it from kOpen wins.
enum class Claim {
  kUnstored,  ///< Nobody yet: its acceptance has to be committed first.
  kOpen,
  kWorker,  ///< It is running, though the writer may have yet to hear of that.
  kWriter,
};

/// A job from its submission until its final state has been committed.
///
/// Its id, spec, environment and input never change, and its worker reads them. The rest belongs to
/// the writer's thread. Until its pool has taken it, it has no id and no state.
struct Job : StoredJob, std::enable_shared_from_this<Job> {
  Pool* pool = nullptr;
  Ticket ticket = Ticket::kNone;  ///< Its place in the queue, which it keeps if it is put back.
  WaitId wait = WaitId::kNone;    ///< Set while it is in the waiting room.

  // As bits, which lets a job fit a block of 512 bytes.
  bool stored : 1 = false;     ///< Some version of it has been committed.
  bool changed : 1 = false;    ///< `status` is ahead of the store.
  bool withdrawn : 1 = false;  ///< It was refused after all, and must not run.
  bool resumes : 1 = false;    ///< See SubmitStreamRequest.resume.
  bool runs_here : 1 =
      false;  ///< From its start on this node until that attempt's end is committed.
  bool is_at_work : 1 =
      false;  ///< Within that: from its clearance until only its output is left to send.
  std::uint8_t fence = 0;  ///< Goes up when an attempt is taken away from this node.
  std::atomic<Claim> claim = Claim::kUnstored;

  std::vector<Subscription> subscriptions;
  std::shared_ptr<Output> output;  ///< Made when a command starts, or when someone follows it.
  std::unique_ptr<SmallOutput> small_output;  ///< Once an attempt has ended.
  Writer::Timer alarm;  ///< For the queue timeout, or a call's. A change of state ends it.

  std::stop_source stop{std::nostopstate};  ///< Made when it starts, by whoever has the claim.
  Time claimed_at;                          ///< By a worker.

  /// What it counts for in queue_bytes, besides its environment.
  [[nodiscard]] std::size_t bytes() const { return encoded_spec.size() + input_bytes(); }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { status.set_id(id_ = id); }
  [[nodiscard]] v1::JobState state() const { return status.state(); }
  /// For the writer: sees to it that no worker starts it unasked. False if one already has.
  [[nodiscard]] bool revoke_claim() {
    Claim former = Claim::kOpen;
    return claim.compare_exchange_strong(former, Claim::kWriter) || former != Claim::kWorker;
  }

 private:
  std::uint64_t id_ = 0;  // For its worker, while the news may replace `status`.
};

using JobPtr = std::shared_ptr<Job>;

/// An attempt that a worker of this node has been given.
struct Run {
  JobPtr job;
  std::uint32_t attempt = 1;
  std::uint8_t fence = 0;

  /// For the writer's thread: whether another node has settled it, so that it counts for nothing.
  [[nodiscard]] bool is_fenced_off() const { return fence != job->fence; }
};

[[nodiscard]] JobPtr as_job(StoredJob stored);

/// Variables that come with several specs at once.
struct SharedEnvironment {
  static Result<SharedEnvironment> of(const google::protobuf::Map<std::string, std::string>& env);

  std::shared_ptr<const Environment> environment;
  std::size_t checked_bytes = 0;
};

/// Checks a submitted spec, and makes a job of it.
Result<JobPtr> make_job(v1::JobSpec&& spec, std::string caller,
                        const SharedEnvironment& shared = {});

/// What the attempt that has just ended in `state` leaves to be remembered, if another follows it.
void record_attempt(v1::Job& job, v1::JobState state, Time when);

/// The state machine. A job's state changes nowhere else, and an illegal change is a logic_error.
void transition(v1::Job& job, v1::JobState to, Time when);

}  // namespace poold
