#pragma once

#include <filesystem>

#include "server/run/output.h"
#include "server/store/store.h"

namespace poold {

/// Where the output of jobs' attempts is. For any thread.
///
/// With a shared store, a file lasts only until Uploads has copied it there.
class OutputFiles {
 public:
  OutputFiles(std::filesystem::path directory, SharedStore* archive)
      : directory_(std::move(directory)), archive_(archive) {}

  [[nodiscard]] std::filesystem::path stem(std::uint64_t id, std::uint32_t attempt) const;
  [[nodiscard]] std::shared_ptr<Output> open(std::uint64_t id, std::uint32_t attempt,
                                             std::array<std::uint64_t, 2> sizes = {},
                                             SmallOutput small = {}) const;
  void remove_all(std::uint64_t id, std::uint32_t attempts) const;

 private:
  std::filesystem::path directory_;
  SharedStore* archive_;
};

/// The one that is running, or is the next, or else was the last.
[[nodiscard]] std::uint32_t current_attempt(const v1::Job& job);

template <class JobOrAttempt>
[[nodiscard]] std::array<std::uint64_t, 2> output_sizes(const JobOrAttempt& status) {
  return {status.stdout_bytes(), status.stderr_bytes()};
}

inline void set_output_sizes(v1::Job& status, std::array<std::uint64_t, 2> sizes) {
  status.set_stdout_bytes(sizes[kStdout]);
  status.set_stderr_bytes(sizes[kStderr]);
}

}  // namespace poold
