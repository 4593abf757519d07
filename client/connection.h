#pragma once

#include <grpcpp/channel.h>

#include <atomic>
#include <filesystem>
#include <memory>

#include "base/result.h"
#include "poold/v1/admin_service.grpc.pb.h"
#include "poold/v1/job_service.grpc.pb.h"

namespace poold {

/// The channel that a Client and its streams share.
class Connection {
 public:
  explicit Connection(std::filesystem::path socket);

  /// Connects, unless it has before: a daemon that was never there is not waited for.
  Result<> connect() const;

  /// Success, or the status as an Error that says what to do about it.
  Result<> check(const grpc::Status& status) const;

  [[nodiscard]] const std::filesystem::path& socket() const { return socket_; }
  /// For one call each: after an outage, these give the channel a moment to connect again.
  [[nodiscard]] v1::JobService::Stub& jobs() const;
  [[nodiscard]] v1::AdminService::Stub& admin() const;

 private:
  void reconnect() const;

  std::filesystem::path socket_;
  std::shared_ptr<grpc::Channel> channel_;
  mutable std::atomic<bool> has_connected_ = false;
  std::unique_ptr<v1::JobService::Stub> jobs_;
  std::unique_ptr<v1::AdminService::Stub> admin_;
};

}  // namespace poold
