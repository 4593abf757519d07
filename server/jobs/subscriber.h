#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/result.h"
#include "poold/v1/job.pb.h"
#include "server/jobs/caller.h"
#include "server/jobs/holds.h"
#include "server/run/output.h"

namespace poold {

struct Job;

/// A result of more than this comes with a hold, so that it can be dropped and fetched again.
inline constexpr std::size_t kBulkyResultBytes = 256;
/// So does an outcome whose spec has more than this.
inline constexpr std::size_t kBulkySpecBytes = 4096;

/// News of a job. It tells only of what has been committed.
struct Notice {
  enum class Kind {
    kVerdict,  ///< The answer to a submission or a question: the job as it is, or a refusal.
    kOutcome,  ///< The job in its final state, or an error if the daemon stopped before that.
  };

  Kind kind = Kind::kVerdict;
  std::uint64_t tag = 0;  ///< Which of the subscriber's requests this is about.
  Result<v1::Job> job;
  bool outcome_follows = false;
  std::uint32_t attempt = 0;                 ///< That `output` is of, for subscribers who want it.
  std::shared_ptr<Output> output = nullptr;  ///< For subscribers who want it, if there is any.
  std::shared_ptr<Hold> hold = nullptr;      ///< For subscriptions that ask for one.
};

/// One call's or one stream's line to the engine. It costs no thread while it waits.
struct Subscriber {
  /// Called on the writer's thread, so it must be quick.
  std::function<void(Notice&&)> deliver;
  Caller caller = {};
  bool wants_output = false;
  bool has_heard_all = false;  ///< So it need not leave. Its own thread's alone.
  /// The jobs that it has subscriptions to. The writer's thread's alone.
  boost::unordered_flat_set<Job*> jobs = {};
};

/// What a subscriber has yet to hear about one job.
struct Subscription {
  std::shared_ptr<Subscriber> subscriber;
  std::uint64_t tag = 0;
  bool awaits_outcome = false;
  bool cancels_on_leaving = false;
  bool holds_job = false;
  bool awaits_verdict = true;
  /// For a subscriber who wants output: whose, or 0 for the latest. Its end is then the outcome.
  std::uint32_t attempt = 0;
  bool brief_verdict = false;  ///< Only the id and the state.
  bool brief_outcome = false;  ///< See SubmitStreamRequest.brief_outcomes.

  void refuse(Error error) const {
    subscriber->deliver({.kind = awaits_verdict ? Notice::Kind::kVerdict : Notice::Kind::kOutcome,
                         .tag = tag,
                         .job = std::move(error)});
  }
};

}  // namespace poold
