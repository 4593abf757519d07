#pragma once

#include <memory>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "poold/v1/admin_service.pb.h"
#include "poold/v1/job_service.pb.h"
#include "server/rpc/call.h"

// One function for each RPC. The .proto files say what they do.
namespace poold::rpc {

template <class Request, class Response>
using Unary = std::shared_ptr<UnaryCall<Request, Response>>;
template <class Request, class Response>
using Streaming = std::shared_ptr<StreamCall<Request, Response>>;
template <class Request, class Response>
using Duplex = std::shared_ptr<DuplexCall<Request, Response>>;

namespace health = grpc::health::v1;
namespace reflection = grpc::reflection::v1alpha;

// job_handlers.cc, submit_stream.cc and read_output.cc
void submit(const Unary<v1::SubmitRequest, v1::Job>& call, Engine& engine);
void run(const Unary<v1::RunRequest, v1::Job>& call, Engine& engine);
void submit_stream(const Duplex<v1::SubmitStreamRequest, v1::SubmitStreamResponse>& call,
                   Engine& engine);
void get_job(const Unary<v1::GetJobRequest, v1::Job>& call, Engine& engine);
void list_jobs(const Unary<v1::ListJobsRequest, v1::ListJobsResponse>& call, Engine& engine);
void wait_job(const Unary<v1::WaitJobRequest, v1::Job>& call, Engine& engine);
void read_output(const Streaming<v1::ReadOutputRequest, v1::ReadOutputResponse>& call,
                 Engine& engine);
void cancel_job(const Unary<v1::CancelJobRequest, v1::Job>& call, Engine& engine);
void delete_job(const Unary<v1::DeleteJobRequest, v1::Job>& call, Engine& engine);
void cancel_jobs(const Unary<v1::JobIds, v1::Verdicts>& call, Engine& engine);
void delete_jobs(const Unary<v1::JobIds, v1::Verdicts>& call, Engine& engine);

// admin_handlers.cc
void get_stats(const Unary<v1::GetStatsRequest, v1::Stats>& call, Engine& engine);
void watch_stats(const Streaming<v1::WatchStatsRequest, v1::Stats>& call, Engine& engine);
void update_pool(const Unary<v1::UpdatePoolRequest, v1::UpdatePoolResponse>& call, Engine& engine);
void pause_pool(const Unary<v1::PausePoolRequest, v1::Stats>& call, Engine& engine);
void resume_pool(const Unary<v1::ResumePoolRequest, v1::Stats>& call, Engine& engine);
void shutdown(const Unary<v1::ShutdownRequest, v1::ShutdownResponse>& call, Engine& engine);
void shutdown_now(const Streaming<v1::ShutdownNowRequest, v1::DrainedJobs>& call, Engine& engine);
void read_drained(const Streaming<v1::ReadDrainedRequest, v1::DrainedJobs>& call, Engine& engine);

// token_handlers.cc
void create_token(const Unary<v1::CreateTokenRequest, v1::CreateTokenResponse>& call,
                  Engine& engine);
void list_tokens(const Unary<v1::ListTokensRequest, v1::TokenList>& call, Engine& engine);
void revoke_token(const Unary<v1::RevokeTokenRequest, v1::TokenList>& call, Engine& engine);

// reflection_handler.cc
void reflect(
    const Duplex<reflection::ServerReflectionRequest, reflection::ServerReflectionResponse>& call,
    Engine& engine);

// health_handlers.cc
void check_health(const Unary<health::HealthCheckRequest, health::HealthCheckResponse>& call,
                  Engine& engine);
void watch_health(const Streaming<health::HealthCheckRequest, health::HealthCheckResponse>& call,
                  Engine& engine);

/// A subscriber that leaves when the call is over.
std::shared_ptr<Subscriber> subscriber_for(Call& call, Engine& engine,
                                           std::function<void(Notice&&)> deliver);

}  // namespace poold::rpc
