#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/job_service.pb.h"
#include "poold/v1/pool.pb.h"
#include "server/store/environment.h"

namespace poold {

/// A job in parts: what changes apart from what does not, and the private and bulky parts of its
/// spec apart from the rest, so that no reply has them by accident.
struct StoredJob {
  v1::Job status;    ///< Everything but the spec.
  v1::JobSpec spec;  ///< Without `env` and `stdin`.
  std::string caller;
  std::shared_ptr<const Environment> environment;
  std::string input;

  /// The status and the spec together.
  [[nodiscard]] v1::Job summary() const;
  /// The same with the spec's `env` put back.
  [[nodiscard]] v1::Job with_environment() const;
};

/// The stdout and stderr of a job's attempt, where they are small enough to need no file.
using SmallOutput = std::array<std::string, 2>;

/// What an admin has changed in a pool, and what the config file said at the time.
struct PoolOverride {
  v1::PoolSettings settings;
  v1::PoolSettings file_settings;
};

/// The content of one transaction.
struct Changes {
  std::vector<const StoredJob*> added;
  std::vector<const StoredJob*> updated;
  std::vector<std::pair<const StoredJob*, SmallOutput>> outputs;
  std::map<std::string, PoolOverride> overrides;
  std::vector<std::uint64_t> drained;  ///< If there are any, they replace the last drain's.

  [[nodiscard]] bool empty() const {
    return added.empty() && updated.empty() && overrides.empty() && drained.empty();
  }
};

/// What is kept across restarts. Reads see only what has been committed, and throw Failure.
class Store {
 public:
  enum class Detail { kSummary, kEnvironment, kEverything };

  virtual ~Store() = default;

  // For the one thread that writes.

  /// Makes all of the changes durable, or none. After any error but DISK_FULL, nothing more can be
  /// trusted.
  virtual Result<> commit(const Changes& changes) = 0;
  virtual std::optional<std::uint64_t> find_key(const std::string& caller,
                                                const std::string& key) = 0;

  // For any thread.

  /// The highest id that a job has ever had.
  virtual std::uint64_t last_id() = 0;
  /// The jobs that are not in a final state, oldest first.
  virtual void for_each_unfinished(const std::function<void(StoredJob)>& visit) = 0;
  /// Throws JOB_NOT_FOUND if there is none.
  virtual StoredJob load(std::uint64_t id, Detail detail) = 0;
  virtual SmallOutput small_output(const v1::Job& job) = 0;
  virtual v1::ListJobsResponse list(const v1::ListJobsRequest& request) = 0;
  virtual std::map<std::string, PoolOverride> overrides() = 0;
  virtual std::vector<std::uint64_t> drained() = 0;
};

}  // namespace poold
