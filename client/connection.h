#pragma once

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

  /// Success, or the status as an Error that says what to do about it.
  Result<> check(const grpc::Status& status) const;

  [[nodiscard]] const std::filesystem::path& socket() const { return socket_; }
  [[nodiscard]] v1::JobService::Stub& jobs() const { return *jobs_; }
  [[nodiscard]] v1::AdminService::Stub& admin() const { return *admin_; }

 private:
  std::filesystem::path socket_;
  std::unique_ptr<v1::JobService::Stub> jobs_;
  std::unique_ptr<v1::AdminService::Stub> admin_;
};

}  // namespace poold
