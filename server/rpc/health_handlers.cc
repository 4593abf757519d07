#include <google/protobuf/descriptor.h>

#include "base/text.h"
#include "server/rpc/handlers.h"

namespace poold::rpc {
namespace {

using health::HealthCheckRequest;
using health::HealthCheckResponse;

HealthCheckResponse health_of(const std::string& service, Phase phase, const Engine& engine) {
  const auto* const known = google::protobuf::DescriptorPool::generated_pool();
  HealthCheckResponse response;
  if (!service.empty() && known->FindServiceByName(service) == nullptr) {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  } else {
    response.set_status(phase == Phase::kServing && engine.check_store()
                            ? HealthCheckResponse::SERVING
                            : HealthCheckResponse::NOT_SERVING);
  }
  return response;
}

// Sends the status if it differs from the last one sent, and ends the call once the engine has.
void report(StreamCall<HealthCheckRequest, HealthCheckResponse>& call, const Engine& engine,
            const std::shared_ptr<int>& last_sent) {
  if (!call.can_write()) return;
  const HealthCheckResponse now = health_of(call.request().service(), call.phase(), engine);
  if (std::exchange(*last_sent, now.status()) != now.status()) {
    call.write(now, [&call, &engine, last_sent] { report(call, engine, last_sent); });
  } else if (call.phase() == Phase::kStopped) {
    call.finish();
  }
}

}  // namespace

void check_health(const Unary<HealthCheckRequest, HealthCheckResponse>& call, Engine& engine) {
  const std::string& service = call->request().service();
  const HealthCheckResponse response = health_of(service, call->phase(), engine);
  if (response.status() == HealthCheckResponse::SERVICE_UNKNOWN) {
    call->end_with(grpc::Status(grpc::NOT_FOUND, "there is no service " + in_quotes(service)));
  } else {
    call->finish(response);
  }
}

void watch_health(const Streaming<HealthCheckRequest, HealthCheckResponse>& call, Engine& engine) {
  call->on_phase([call = call.get(), &engine,
                  last_sent = std::make_shared<int>(HealthCheckResponse::UNKNOWN)](Phase) {
    report(*call, engine, last_sent);
  });
}

}  // namespace poold::rpc
