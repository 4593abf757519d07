#pragma once

#include <grpcpp/channel.h>

#include <memory>

#include "base/result.h"
#include "client/endpoint.h"
#include "poold/mutex.h"
#include "poold/v1/admin_service.grpc.pb.h"
#include "poold/v1/job_service.grpc.pb.h"

namespace poold {

/// The channel that a Client and its streams share.
class Connection {
 public:
  explicit Connection(Endpoint endpoint);

  /// Binds all later calls to the daemon's store, unless that has been done. It comes before
  /// anything that rides through a restart, so a daemon that was never there is not waited for.
  Result<> connect() const;
  /// For each call, before it starts.
  void prepare(grpc::ClientContext& context) const;

  /// Success, or the status as an Error that says what to do about it.
  Result<> check(const grpc::Status& status) const;

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  /// For one call each: after an outage, these give the channel a moment to connect again.
  [[nodiscard]] v1::JobService::Stub& jobs() const;
  [[nodiscard]] v1::AdminService::Stub& admin() const;

 private:
  void reconnect() const;
  void show_token(grpc::ClientContext& context) const;

  const Endpoint endpoint_;
  const Result<> usable_;
  std::shared_ptr<grpc::Channel> channel_;
  mutable Mutex mutex_;
  mutable std::string store_id_ POOLD_GUARDED_BY(mutex_);
  std::unique_ptr<v1::JobService::Stub> jobs_;
  std::unique_ptr<v1::AdminService::Stub> admin_;
};

}  // namespace poold
