#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "poold/v1/job_service.pb.h"

namespace poold {

class Connection;

/// A SubmitStream call. One thread may send while another receives.
class JobStream {
 public:
  explicit JobStream(std::shared_ptr<const Connection> connection);
  JobStream(JobStream&&) noexcept;
  /// Breaks the stream if it has not ended.
  ~JobStream();

  /// Blocks while the daemon is not reading. False if the stream has ended: receive() says why.
  bool send(const v1::SubmitStreamRequest& request);
  /// There are no more jobs to send.
  void close();

  /// Nothing once the stream has ended well.
  Result<std::optional<v1::SubmitStreamResponse>> receive();

  /// Breaks the stream, and so wakes whoever is blocked on it. Any thread may call this.
  void abort();

 private:
  struct Call;
  std::unique_ptr<Call> call_;
};

}  // namespace poold
