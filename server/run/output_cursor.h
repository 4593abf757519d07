#pragma once

#include <array>
#include <memory>
#include <optional>

#include "poold/v1/job_service.pb.h"
#include "server/run/output.h"

namespace poold {

/// One reader's way through an Output. For one thread at a time.
class OutputCursor {
 public:
  OutputCursor(std::shared_ptr<Output> output, const v1::ReadOutputRequest& request);

  /// The next piece, or nothing if the reader has caught up. Reads files, and throws Failure.
  std::optional<v1::ReadOutputResponse> next();

  [[nodiscard]] bool reads(const std::shared_ptr<Output>& output) const {
    return output == output_;
  }

  /// Calls `wake` once there may be another piece.
  void when_more(const std::shared_ptr<std::function<void()>>& wake) const;

 private:
  [[nodiscard]] v1::ReadOutputResponse piece_of(Stream stream, std::string data) const;
  [[nodiscard]] std::uint64_t start_of_tail(Stream stream, std::uint64_t lines) const;

  const std::shared_ptr<Output> output_;
  std::array<std::uint64_t, 2> offsets_;
  std::array<std::uint64_t, 2> ends_{UINT64_MAX, UINT64_MAX};
  std::optional<std::uint64_t> tail_lines_;
  Stream last_ = kStderr;
};

}  // namespace poold
