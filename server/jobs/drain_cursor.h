#pragma once

#include <optional>
#include <string>
#include <vector>

#include "poold/v1/admin_service.pb.h"
#include "server/store/store.h"

namespace poold {

/// Reads drained jobs back from the store, whole, in messages that any client can take.
class DrainCursor {
 public:
  explicit DrainCursor(std::vector<std::uint64_t> ids) : ids_(std::move(ids)) {}

  /// Nothing at the end. Throws Failure.
  std::optional<v1::DrainedJobs> next(Store& store);

 private:
  std::string next_piece_of_input();

  std::vector<std::uint64_t> ids_;
  std::size_t jobs_sent_ = 0;
  std::string input_;  // Of the last job sent.
  std::size_t input_sent_ = 0;
};

}  // namespace poold
