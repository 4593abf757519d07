#include <fmt/core.h>
#include <grpcpp/grpcpp.h>

#include <deque>
#include <semaphore>
#include <thread>

#include "base/digest.h"
#include "base/grpc_setup.h"
#include "client/connection.h"
#include "client/submitter.h"
#include "tests/bench/handlers/load.h"

namespace poold::bench {
namespace {

Endpoint endpoint_of(const Load& load) {
  const char* const token = std::getenv("POOLD_TOKEN");
  return {.address = parse_address(load.address).value(), .token = token == nullptr ? "" : token};
}

void check(const Load& load, std::size_t number, const v1::Job& job) {
  if (job.state() == v1::JOB_STATE_SUCCEEDED && job.result() == load.payload(number)) return;
  throw std::runtime_error("a wrong result: " + job.error());
}

// Keeps `at_once` Run calls under way from one thread, and shows each that ends to `check_call`.
template <class Check>
void keep_calling(const Load& load, Check check_call) {
  struct Call {
    std::size_t number = 0;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncResponseReader<v1::Job>> reader;
    grpc::Status status;
    v1::Job job;
  };
  const Connection connection(endpoint_of(load));
  const std::string key_prefix = random_hex(12);
  grpc::CompletionQueue queue;
  std::size_t started = 0;
  const auto start = [&](std::optional<Call>& slot) {
    if (started == load.jobs) return;
    Call& call = slot.emplace();
    call.number = started++;
    v1::JobService::Stub& jobs = connection.prepare(call.context).jobs();
    v1::RunRequest request;
    *request.mutable_job() = handler_call(load.option, load.payload(call.number));
    request.mutable_job()->set_idempotency_key(fmt::format("{}-{:010x}", key_prefix, call.number));
    call.reader = jobs.AsyncRun(&call.context, request, &queue);
    call.reader->Finish(&call.job, &call.status, &slot);
  };
  std::deque<std::optional<Call>> slots(load.at_once);
  for (std::optional<Call>& slot : slots) start(slot);
  for (std::size_t ended = 0; ended < load.jobs; ++ended) {
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    std::optional<Call>& slot = *static_cast<std::optional<Call>*>(tag);
    check_call(slot->number, slot->status, slot->job);
    start(slot);
  }
}

}  // namespace

void stream(const Load& load) {
  const Client client(endpoint_of(load));
  v1::SubmitStreamRequest options;
  options.set_report_outcomes(true);
  options.set_brief_outcomes(true);
  JobStream jobs = client.open_stream(options, WhenFull::kWait);
  std::counting_semaphore<> room(static_cast<std::ptrdiff_t>(load.at_once));
  const std::jthread sender([&] {
    for (std::size_t number = 0; number < load.jobs; ++number) {
      room.acquire();
      jobs.add(handler_call(load.option, load.payload(number)));
    }
    jobs.close();
  });
  std::size_t finished = 0;
  while (const auto response = jobs.receive().value()) {
    for (const v1::Verdict& verdict : response->verdicts())
      require(!verdict.has_error(), verdict.error().message());
    for (const v1::Outcome& outcome : response->outcomes())
      check(load, outcome.index(), outcome.job());
    finished += response->outcomes_size();
    room.release(response->outcomes_size());
  }
  require(finished == load.jobs, "jobs are missing");
}

void futures(const Load& load) {
  Submitter submitter{Client(endpoint_of(load))};
  std::deque<std::future<Result<v1::Job>>> unfinished;
  for (std::size_t sent = 0, finished = 0; finished < load.jobs; ++finished) {
    for (; sent < load.jobs && unfinished.size() < load.at_once; ++sent) {
      unfinished.push_back(submitter.run(handler_call(load.option, load.payload(sent))));
    }
    check(load, finished, unfinished.front().get().value());
    unfinished.pop_front();
  }
}

void run(const Load& load) {
  keep_calling(load, [&load](std::size_t number, const grpc::Status& status, const v1::Job& job) {
    require(status.ok(), status.error_message());
    check(load, number, job);
  });
}

void reject(const Load& load) {
  keep_calling(load, [](std::size_t, const grpc::Status& status, const v1::Job&) {
    if (status.error_code() != grpc::RESOURCE_EXHAUSTED)
      throw std::runtime_error("a call was not rejected");
  });
}

void bare_server(const Load& load) {
  struct Call {
    grpc::ServerContext context;
    v1::RunRequest request;
    grpc::ServerAsyncResponseWriter<v1::Job> writer{&context};
    bool answered = false;
  };
  prepare_grpc();
  v1::JobService::AsyncService service;
  grpc::ServerBuilder builder;
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.AddListeningPort(load.address, grpc::InsecureServerCredentials())
                          .AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0)
                          .RegisterService(&service)
                          .BuildAndStart();
  const auto await = [&](std::optional<Call>& slot) {
    Call& call = slot.emplace();
    service.RequestRun(&call.context, &call.request, &call.writer, queue.get(), queue.get(), &slot);
  };
  std::deque<std::optional<Call>> slots(load.at_once);
  for (std::optional<Call>& slot : slots) await(slot);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    std::optional<Call>& slot = *static_cast<std::optional<Call>*>(tag);
    if (std::exchange(slot->answered, true)) {
      await(slot);
    } else {
      slot->writer.FinishWithError({grpc::RESOURCE_EXHAUSTED, "full"}, tag);
    }
  }
}

}  // namespace poold::bench
