#include "server/rpc/services.h"

#include "grpc/health/v1/health.grpc.pb.h"
#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"
#include "poold/v1/admin_service.grpc.pb.h"
#include "poold/v1/job_service.grpc.pb.h"
#include "server/rpc/handlers.h"

namespace poold::rpc {

using Jobs = v1::JobService::AsyncService;
using Admin = v1::AdminService::AsyncService;
using Health = health::Health::AsyncService;
using Reflection = reflection::ServerReflection::AsyncService;

struct Services::Generated {
  Jobs jobs;
  Admin admin;
  Health health;
  Reflection reflection;
};

Services::Services(grpc::ServerBuilder& builder) : generated_(std::make_unique<Generated>()) {
  builder.RegisterService(&generated_->jobs)
      .RegisterService(&generated_->admin)
      .RegisterService(&generated_->health)
      .RegisterService(&generated_->reflection);
}

Services::~Services() = default;

// A route that names no role is for admins.
void Services::route(Calls& calls) {
  using enum v1::Role;
  auto& [jobs, admin, health, reflection] = *generated_;
  calls.serve({"Submit", ROLE_CALL}, jobs, &Jobs::RequestSubmit, submit);
  calls.serve({"Run", ROLE_CALL}, jobs, &Jobs::RequestRun, run);
  // It also follows jobs. The gate checks each that is submitted.
  calls.serve({"SubmitStream", ROLE_READ}, jobs, &Jobs::RequestSubmitStream, submit_stream);
  calls.serve({"GetJob", ROLE_READ}, jobs, &Jobs::RequestGetJob, get_job);
  calls.serve({"ListJobs", ROLE_READ}, jobs, &Jobs::RequestListJobs, list_jobs);
  calls.serve({"WaitJob", ROLE_READ}, jobs, &Jobs::RequestWaitJob, wait_job);
  calls.serve({"ReadOutput", ROLE_CALL}, jobs, &Jobs::RequestReadOutput, read_output);
  calls.serve({"CancelJob", ROLE_CALL}, jobs, &Jobs::RequestCancelJob, cancel_job);
  calls.serve({"DeleteJob", ROLE_CALL}, jobs, &Jobs::RequestDeleteJob, delete_job);
  calls.serve({"CancelJobs", ROLE_CALL}, jobs, &Jobs::RequestCancelJobs, cancel_jobs);
  calls.serve({"DeleteJobs", ROLE_CALL}, jobs, &Jobs::RequestDeleteJobs, delete_jobs);

  calls.serve({"GetStats", ROLE_READ}, admin, &Admin::RequestGetStats, get_stats);
  calls.serve({"WatchStats", ROLE_READ}, admin, &Admin::RequestWatchStats, watch_stats);
  calls.serve({"UpdatePool"}, admin, &Admin::RequestUpdatePool, update_pool);
  calls.serve({"PausePool"}, admin, &Admin::RequestPausePool, pause_pool);
  calls.serve({"ResumePool"}, admin, &Admin::RequestResumePool, resume_pool);
  calls.serve({"Shutdown"}, admin, &Admin::RequestShutdown, shutdown);
  calls.serve({"ShutdownNow"}, admin, &Admin::RequestShutdownNow, shutdown_now);
  calls.serve({"ReadDrained"}, admin, &Admin::RequestReadDrained, read_drained);
  calls.serve({"CreateToken"}, admin, &Admin::RequestCreateToken, create_token);
  calls.serve({"ListTokens"}, admin, &Admin::RequestListTokens, list_tokens);
  calls.serve({"RevokeToken"}, admin, &Admin::RequestRevokeToken, revoke_token);

  // Load balancers cannot show a token, and learn only whether the daemon is serving.
  calls.serve({"Check", ROLE_UNSPECIFIED}, health, &Health::RequestCheck, check_health);
  calls.serve({"Watch", ROLE_READ}, health, &Health::RequestWatch, watch_health);
  calls.serve({"ServerReflectionInfo", ROLE_READ}, reflection,
              &Reflection::RequestServerReflectionInfo, reflect);
}

}  // namespace poold::rpc
