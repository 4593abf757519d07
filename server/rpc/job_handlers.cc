#include <utility>

#include "base/spec_rules.h"
#include "server/rpc/handlers.h"

namespace poold::rpc {
namespace {

// Finishes the call with the last thing that its subscription hears.
template <class Request>
Subscription answering(const Unary<Request, v1::Job>& call, Engine& engine, bool with_outcome) {
  const auto subscriber = subscriber_for(*call, engine, nullptr);
  subscriber->deliver = call->template on_loop<Notice>(
      [call = call.get(), &has_heard_all = subscriber->has_heard_all](Notice notice) {
        if (notice.outcome_follows) return;
        has_heard_all = true;
        if (notice.job) {
          call->finish(notice.job.value());
        } else {
          call->fail(notice.job.error());
        }
      });
  return {
      .subscriber = subscriber, .awaits_outcome = with_outcome, .awaits_verdict = !with_outcome};
}

void admit_one(Call& call, Engine& engine, v1::JobSpec& spec, bool wait_for_room,
               Subscription subscription) {
  Result<JobPtr> job = make_job(std::move(spec), call.caller().name);
  if (!job) {
    call.fail(job.error());
    return;
  }
  std::vector<Submission> batch;
  batch.push_back({.job = std::move(job).value(),
                   .subscription = std::move(subscription),
                   .wait_for_room = wait_for_room});
  engine.admit(std::move(batch));
}

template <class Action>
void for_ids(const Unary<v1::JobIds, v1::Verdicts>& call, Engine& engine, Action action) {
  const auto& ids = call->request().ids();
  if (std::cmp_greater(ids.size(), limits::kJobsPerRequest)) {
    return call->fail(limit_exceeded("jobs in a request", limits::kJobsPerRequest, ids.size()));
  }
  (engine.*action)({ids.begin(), ids.end()}, call->caller(), call->reply());
}

}  // namespace

std::shared_ptr<Subscriber> subscriber_for(Call& call, Engine& engine,
                                           std::function<void(Notice&&)> deliver) {
  auto subscriber = std::make_shared<Subscriber>();
  subscriber->deliver = std::move(deliver);
  subscriber->caller = call.caller();
  call.on_done([&engine, subscriber] {
    if (!subscriber->has_heard_all) engine.leave(subscriber);
  });
  return subscriber;
}

void submit(const Unary<v1::SubmitRequest, v1::Job>& call, Engine& engine) {
  admit_one(*call, engine, *call->request().mutable_job(), call->request().wait_for_room(),
            answering(call, engine, false));
}

void run(const Unary<v1::RunRequest, v1::Job>& call, Engine& engine) {
  Subscription subscription = answering(call, engine, true);
  subscription.cancels_on_leaving = call->request().cancel_on_disconnect();
  admit_one(*call, engine, *call->request().mutable_job(), call->request().wait_for_room(),
            std::move(subscription));
}

void wait_job(const Unary<v1::WaitJobRequest, v1::Job>& call, Engine& engine) {
  engine.follow(call->request().id(), answering(call, engine, true));
}

void get_job(const Unary<v1::GetJobRequest, v1::Job>& call, Engine& engine) {
  using enum Store::Detail;
  engine.read<v1::Job>(
      [request = call->request(), caller = call->caller()](Store& store) {
        const StoredJob stored =
            store.load(request.id(), request.include_env() ? kEnvironment : kSummary);
        v1::Job job = stored.with_environment();
        if (has_result_to_show(stored))
          job.set_result(std::move(store.small_output(job.id(), job.attempts())[kStdout]));
        caller.redact(job);
        return job;
      },
      call->reply());
}

void list_jobs(const Unary<v1::ListJobsRequest, v1::ListJobsResponse>& call, Engine& engine) {
  for (const int state : call->request().states()) {
    if (state == v1::JOB_STATE_UNSPECIFIED || !v1::JobState_IsValid(state)) {
      call->fail(invalid_argument("states holds " + std::to_string(state) + ", which is no state"));
      return;
    }
  }
  if (const Result<> labels = check_labels(call->request().labels()); !labels)
    return call->fail(labels.error());
  engine.read<v1::ListJobsResponse>(
      [request = std::move(call->request()), caller = call->caller()](Store& store) {
        v1::ListJobsResponse page = store.list(request, caller.name);
        for (v1::Job& job : *page.mutable_jobs()) {
          if (!request.brief()) caller.redact(job);
        }
        return page;
      },
      call->reply());
}

void cancel_job(const Unary<v1::CancelJobRequest, v1::Job>& call, Engine& engine) {
  engine.cancel(call->request().id(), call->caller(), call->reply());
}

void delete_job(const Unary<v1::DeleteJobRequest, v1::Job>& call, Engine& engine) {
  const std::uint64_t id = call->request().id();
  engine.read<v1::Job>(
      [id](Store& store) { return store.load(id, Store::Detail::kSummary).summary(); },
      call->on_reply<v1::Job>([&deleting = *call, &engine](const v1::Job& job) {
        engine.remove_all(
            {job.id()}, deleting.caller(),
            deleting.on_reply<v1::Verdicts>([&deleting, job](const v1::Verdicts& only) {
              if (only.verdicts(0).has_error()) return deleting.fail(only.verdicts(0).error());
              deleting.finish(job);
            }));
      }));
}

void cancel_jobs(const Unary<v1::JobIds, v1::Verdicts>& call, Engine& engine) {
  for_ids(call, engine, &Engine::cancel_all);
}

void delete_jobs(const Unary<v1::JobIds, v1::Verdicts>& call, Engine& engine) {
  for_ids(call, engine, &Engine::remove_all);
}

}  // namespace poold::rpc
