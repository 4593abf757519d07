#include "server/rpc/server.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "base/limits.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "poold/v1/admin_service.grpc.pb.h"
#include "poold/v1/job_service.grpc.pb.h"
#include "server/rpc/calls.h"
#include "server/rpc/handlers.h"

namespace poold::rpc {

using Jobs = v1::JobService::AsyncService;
using Admin = v1::AdminService::AsyncService;
using Health = health::Health::AsyncService;

struct Server::Parts {
  Parts(Engine& engine, grpc::ServerBuilder&& builder)
      : loop(builder.AddCompletionQueue()),
        // Only the daemon's owner and root get in, and they share their keys.
        calls(loop, engine, "uid:" + std::to_string(geteuid())) {
    server = builder.SetMaxReceiveMessageSize(limits::kRequestBytes)
                 .RegisterService(&job_service)
                 .RegisterService(&admin_service)
                 .RegisterService(&health_service)
                 .BuildAndStart();
    if (!server) throw Failure(make_error(v1::ERROR_REASON_INTERNAL, "cannot start gRPC"));
    loop.start();
    loop.post([this] { route(); });
  }

  void route() {
    calls.serve(job_service, &Jobs::RequestSubmit, submit);
    calls.serve(job_service, &Jobs::RequestRun, run);
    calls.serve(job_service, &Jobs::RequestSubmitStream, submit_stream);
    calls.serve(job_service, &Jobs::RequestGetJob, get_job);
    calls.serve(job_service, &Jobs::RequestListJobs, list_jobs);
    calls.serve(job_service, &Jobs::RequestWaitJob, wait_job);
    calls.serve(job_service, &Jobs::RequestReadOutput, read_output);
    calls.serve(job_service, &Jobs::RequestCancelJob, cancel_job);
    calls.serve(admin_service, &Admin::RequestGetStats, get_stats);
    calls.serve(admin_service, &Admin::RequestWatchStats, watch_stats);
    calls.serve(admin_service, &Admin::RequestUpdatePool, update_pool);
    calls.serve(admin_service, &Admin::RequestShutdown, shutdown);
    calls.serve(admin_service, &Admin::RequestShutdownNow, shutdown_now);
    calls.serve(admin_service, &Admin::RequestReadDrained, read_drained);
    calls.serve(health_service, &Health::RequestCheck, check_health);
    calls.serve(health_service, &Health::RequestWatch, watch_health);
  }

  Jobs job_service;
  Admin admin_service;
  Health health_service;
  Loop loop;
  Calls calls;
  std::unique_ptr<grpc::Server> server;
};

Server::Server(Engine& engine) {
  // Debian's Abseil looks for deadlocks, which is slow and has aborted programs inside gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  parts_ = std::make_unique<Parts>(engine, grpc::ServerBuilder());
}

Server::~Server() {
  parts_->loop.post([this] { parts_->calls.close(); });
  parts_->server->Shutdown(std::chrono::system_clock::now());
  parts_->loop.close();
}

void Server::adopt(FileDescriptor connection) {
  grpc::AddInsecureChannelFromFd(parts_->server.get(), connection.release());
}

void Server::announce(Phase phase) {
  parts_->loop.post([this, phase] { parts_->calls.enter(phase); });
}

Server::Activity Server::activity() const {
  return {.open_calls = parts_->calls.open_count(), .progress = parts_->calls.progress()};
}

}  // namespace poold::rpc
