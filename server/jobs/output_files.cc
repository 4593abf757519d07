#include "server/jobs/output_files.h"

#include <fmt/core.h>

#include "server/store/shared_store.h"

namespace poold {

std::filesystem::path OutputFiles::stem(std::uint64_t id, std::uint32_t attempt) const {
  return directory_ / fmt::format("{}-{}", id, attempt);
}

std::shared_ptr<Output> OutputFiles::open(std::uint64_t id, std::uint32_t attempt,
                                          std::array<std::uint64_t, 2> sizes,
                                          SmallOutput small) const {
  Output::Archive archive;
  if (archive_ != nullptr)
    archive = std::bind_front(&SharedStore::read_output, archive_, id, attempt);
  return std::make_shared<Output>(stem(id, attempt), sizes, std::move(small), std::move(archive));
}

void OutputFiles::remove_all(std::uint64_t id, std::uint32_t attempts) const {
  for (std::uint32_t attempt = 1; attempt <= attempts; ++attempt)
    Output::remove_files(stem(id, attempt));
}

std::uint32_t current_attempt(const v1::Job& job) {
  const bool waits = job.state() == v1::JOB_STATE_QUEUED || job.state() == v1::JOB_STATE_SCHEDULED;
  return job.attempts() + (waits ? 1 : 0);
}

}  // namespace poold
