#pragma once

#include <grpcpp/channel.h>

#include <memory>

#include "base/result.h"
#include "client/endpoint.h"
#include "poold/v1/admin_service.grpc.pb.h"
#include "poold/v1/job_service.grpc.pb.h"

namespace poold {

/// The channel to one daemon.
class Line {
 public:
  /// To `address`, which is one of the endpoint's.
  Line(Endpoint endpoint, const Address& address);

  /// For each call, before it starts.
  void show_token(grpc::ClientContext& context) const;
  /// Success, or the status as an Error that says what to do about it.
  Result<> check(const grpc::Status& status) const;

  /// For one call each: after an outage, these give the channel a moment to connect again.
  [[nodiscard]] v1::JobService::Stub& jobs() const;
  [[nodiscard]] v1::AdminService::Stub& admin() const;

 private:
  void reconnect() const;

  Endpoint endpoint_;
  Result<> usable_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::JobService::Stub> jobs_;
  std::unique_ptr<v1::AdminService::Stub> admin_;
};

}  // namespace poold
