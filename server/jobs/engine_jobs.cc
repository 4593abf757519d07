// What clients ask the engine to do with jobs.

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/job_spec.h"
#include "server/jobs/engine.h"

namespace poold {
namespace {

// `act` returns a job's state, or throws Failure.
template <class Act>
v1::Verdicts judge_each(const std::vector<std::uint64_t>& ids, Act act) {
  v1::Verdicts all;
  for (const std::uint64_t id : ids) {
    v1::Verdict& verdict = *all.add_verdicts();
    verdict.set_index(all.verdicts_size() - 1);
    if (Result<v1::JobState> state = attempt([&] { return act(id); })) {
      verdict.set_id(id);
      verdict.set_state(state.value());
    } else {
      *verdict.mutable_error() = state.error();
    }
  }
  return all;
}

}  // namespace

void Engine::admit(std::vector<Submission> batch) {
  writer_.post([this, batch = std::move(batch)]() mutable {
    for (Submission& submission : batch) gate_.admit(std::move(submission));
  });
}

void Engine::follow(std::uint64_t id, Subscription subscription) {
  writer_.post([this, id, subscription = std::move(subscription)] {
    const Result<> found = attempt([&] { ledger_.subscribe(id, subscription); });
    if (!found) subscription.refuse(found.error());
  });
}

void Engine::leave(std::shared_ptr<Subscriber> subscriber) {
  writer_.post([this, subscriber = std::move(subscriber)] {
    std::vector<JobPtr> jobs;
    jobs.reserve(subscriber->jobs.size());
    for (Job* const job : subscriber->jobs) jobs.push_back(job->shared_from_this());
    // Last first, so that none is let into the room that another gives up.
    std::ranges::sort(jobs, std::greater(),
                      [](const JobPtr& job) { return std::pair(job->wait, job->id()); });
    std::vector<JobPtr> abandoned;
    for (const JobPtr& job : jobs) {
      const bool cancels = Herald::unsubscribe(*job, *subscriber);
      if (job->wait == WaitId::kNone) {
        if (cancels) abandoned.push_back(job);
      } else if (job->subscriptions.empty()) {
        waiting_room_.withdraw(job, {});
      }
    }
    // A client that gave up on this node while it was frozen may have gone on with another.
    if (!abandoned.empty() && !(cluster_ && cluster_->has_been_away()))
      abandon(std::move(abandoned));
  });
}

// Until that has been committed, since another node's news of a job would undo it.
void Engine::abandon(std::vector<JobPtr> jobs) {
  for (const JobPtr& job : jobs) {
    if (!job->withdrawn) supervisor_.cancel(job, "its client went away");
  }
  ledger_.on_commit([] {},
                    [this, jobs = std::move(jobs)](const Error&) {
                      writer_.post_at(deadline_after(std::chrono::milliseconds(100)),
                                      [this, jobs] { abandon(jobs); });
                    });
}

// Returns the job, which has the cancellation if it is one of the ledger's. Throws Failure.
JobPtr Engine::cancel_one(std::uint64_t id, const Caller& caller) {
  ledger_.check_store().value();
  JobPtr job = ledger_.find(id);
  if (!job) job = as_job(store_.load(id, Store::Detail::kSummary));
  caller.require_own(*job);
  if (is_final(job->state())) return job;
  if (caller.name != job->caller)
    spdlog::info("{} cancels job {} of {}", caller.name, id, job->caller);
  supervisor_.cancel(job, "it was cancelled");
  return job;
}

void Engine::cancel(std::uint64_t id, Caller caller, Reply<v1::Job> reply) {
  post(std::move(reply), [this, id, caller = std::move(caller)](const Reply<v1::Job>& answer) {
    const JobPtr job = cancel_one(id, caller);
    ledger_.on_commit([answer, summary = job->summary()] { answer(summary); }, answer);
  });
}

void Engine::cancel_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply) {
  post(std::move(reply),
       [this, ids = std::move(ids), caller = std::move(caller)](const auto& answer) {
         ledger_.check_store().value();
         v1::Verdicts verdicts =
             judge_each(ids, [&](std::uint64_t id) { return cancel_one(id, caller)->state(); });
         ledger_.on_commit([answer, verdicts = std::move(verdicts)] { answer(verdicts); }, answer);
       });
}

void Engine::remove_all(std::vector<std::uint64_t> ids, Caller caller, Reply<v1::Verdicts> reply) {
  readers_.execute([this, ids = std::move(ids), caller = std::move(caller),
                    reply = std::move(reply)] {
    std::vector<Finished> jobs;
    v1::Verdicts verdicts = judge_each(ids, [&](std::uint64_t id) {
      const StoredJob job = store_.load(id, Store::Detail::kSummary);
      caller.require_own(job);
      jobs.push_back(Retention::removable(job.status));
      return job.status.state();
    });
    if (!jobs.empty()) spdlog::info("{} removes {} jobs", caller.name, jobs.size());
    writer_.post([this, jobs = std::move(jobs), verdicts = std::move(verdicts), reply]() mutable {
      retention_.remove(std::move(jobs),
                        [reply, verdicts = std::move(verdicts)] { reply(verdicts); });
    });
  });
}

}  // namespace poold
