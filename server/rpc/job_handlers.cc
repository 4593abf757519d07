#include <utility>

#include "server/rpc/handlers.h"

namespace poold::rpc {
namespace {

// Finishes the call with the last thing that its subscription hears.
template <class Request>
Subscription answering(const Unary<Request, v1::Job>& call, Engine& engine) {
  const auto hear = [call = call.get()](Notice notice) {
    if (!notice.job) {
      call->fail(notice.job.error());
    } else if (!notice.outcome_follows) {
      call->finish(notice.job.value());
    }
  };
  return {.subscriber = subscriber_for(*call, engine, call->template on_loop<Notice>(hear))};
}

void admit_one(Call& call, Engine& engine, v1::JobSpec& spec, bool wait_for_room,
               Subscription subscription) {
  Result<JobPtr> job = make_job(std::move(spec), call.caller());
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

}  // namespace

std::shared_ptr<Subscriber> subscriber_for(Call& call, Engine& engine,
                                           std::function<void(Notice)> deliver) {
  auto subscriber = std::make_shared<Subscriber>();
  subscriber->deliver = std::move(deliver);
  call.on_done([&engine, subscriber] { engine.leave(subscriber); });
  return subscriber;
}

void submit(const Unary<v1::SubmitRequest, v1::Job>& call, Engine& engine) {
  admit_one(*call, engine, *call->request().mutable_job(), call->request().wait_for_room(),
            answering(call, engine));
}

void run(const Unary<v1::RunRequest, v1::Job>& call, Engine& engine) {
  Subscription subscription = answering(call, engine);
  subscription.awaits_outcome = true;
  subscription.cancels_on_leaving = call->request().cancel_on_disconnect();
  admit_one(*call, engine, *call->request().mutable_job(), call->request().wait_for_room(),
            std::move(subscription));
}

void wait_job(const Unary<v1::WaitJobRequest, v1::Job>& call, Engine& engine) {
  Subscription subscription = answering(call, engine);
  subscription.awaits_outcome = true;
  engine.follow(call->request().id(), std::move(subscription));
}

void get_job(const Unary<v1::GetJobRequest, v1::Job>& call, Engine& engine) {
  using enum Store::Detail;
  engine.read<v1::Job>(
      [request = call->request()](Store& store) {
        return store.load(request.id(), request.include_env() ? kEnvironment : kSummary)
            .with_environment();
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
  engine.read<v1::ListJobsResponse>(
      [request = std::move(call->request())](Store& store) { return store.list(request); },
      call->reply());
}

void cancel_job(const Unary<v1::CancelJobRequest, v1::Job>& call, Engine& engine) {
  engine.cancel(call->request().id(), call->reply());
}

}  // namespace poold::rpc
