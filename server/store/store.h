#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "base/units.h"
#include "poold/v1/access.pb.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/job_service.pb.h"
#include "poold/v1/pool.pb.h"
#include "server/store/environment.h"

namespace poold {

/// A job in parts: what changes apart from what does not, and the private and bulky parts of its
/// spec apart from the rest, so that no reply has them by accident.
struct StoredJob {
  v1::Job status;  ///< Everything but the spec.
  /// A JobSpec without `env`, `stdin` and `payload`. Decoded, it would double the memory of a
  /// queued job.
  std::string encoded_spec;
  // What is often needed of it.
  [[nodiscard]] std::string_view pool_name() const { return pool_name_.of(encoded_spec); }
  [[nodiscard]] std::string_view key() const { return key_.of(encoded_spec); }

  bool is_blank_retry = false;  ///< It has nothing but a key, until the gate fills it in.
  bool is_call = false;
  bool has_limits = false;
  bool has_labels = false;
  bool has_schedule = false;  ///< A delay, a time or dependencies.
  bool has_timeout = false;
  bool has_queue_timeout = false;
  std::uint8_t max_attempts = 1;
  int priority = 0;
  std::uint32_t absent_input_bytes = 0;  ///< The length of an input that is only in a shared store.

  std::string caller;
  std::shared_ptr<const Environment> environment;
  std::string input;

  [[nodiscard]] std::size_t input_bytes() const { return input.size() + absent_input_bytes; }
  void set_spec(const v1::JobSpec& spec);
  [[nodiscard]] v1::JobSpec spec() const;
  /// Zero if it has none of its own.
  [[nodiscard]] Duration timeout() const {
    return has_timeout ? from_proto(spec().timeout()) : Duration::zero();
  }
  /// The status and the spec together.
  [[nodiscard]] v1::Job summary() const;
  /// The same with the spec's `env` put back.
  [[nodiscard]] v1::Job with_environment() const;

 private:
  // Copies would add a tenth to the memory of a queued job.
  struct Slice {
    std::uint32_t start = 0;
    std::uint32_t size = 0;

    [[nodiscard]] std::string_view of(std::string_view whole) const {
      return whole.substr(start, size);
    }
  };

  Slice pool_name_;
  Slice key_;
};

/// The stdout and stderr of a job's attempt, where they are small enough to need no file. A
/// handler's result is its stdout, and an error that it gave is its stderr.
using SmallOutput = std::array<std::string, 2>;

/// What an admin has changed in a pool, and what the config file said at the time.
struct PoolOverride {
  v1::PoolSettings settings;
  v1::PoolSettings file_settings;
  bool paused = false;
};

/// By node and pool. The node "" stands for a daemon that has a store to itself, and for any that
/// has yet to join a shared one.
using Overrides = std::map<std::pair<std::string, std::string>, PoolOverride>;

/// A finished job, as retention sees it.
struct Finished {
  std::uint64_t sequence = 0;  ///< Jobs are numbered in the order in which they finished.
  std::uint64_t id = 0;
  v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
  std::uint32_t attempts = 0;    ///< Known only if it has files.
  Duration uptime{};             ///< See History.
  std::uint64_t bytes = 0;       ///< In the database.
  std::uint64_t file_bytes = 0;  ///< In output files, and in the output of earlier attempts.

  /// A drained job may be the only copy of work that has yet to be done, so it only expires by age.
  [[nodiscard]] bool counts() const { return state != v1::JOB_STATE_DRAINED; }
};

/// The finished jobs as a whole.
struct History {
  std::uint64_t jobs = 0;
  std::uint64_t bytes = 0;  ///< With their files, and with all environments.
  /// How long daemons have run on this store. Unlike the time of day, it never jumps.
  Duration uptime{};
  /// The latest finish_time of an expired job, in seconds since 1970.
  std::int64_t expired_until = 0;
  std::uint64_t highest_expired_id = 0;
};

/// A token, under the SHA-256 of its secret.
using Tokens = std::map<std::string, v1::Token>;

/// The content of one transaction.
struct Changes {
  struct JobChange {
    const StoredJob* job = nullptr;
    bool is_new = false;
    const SmallOutput* output = nullptr;  ///< Once it has finished.
  };

  /// The output of an attempt that another is to follow.
  struct EarlierOutput {
    std::uint64_t id = 0;
    std::uint32_t attempt = 0;
    SmallOutput output;
  };

  /// Part of a stream that is too long for a SmallOutput, or is still being written.
  struct OutputPiece {
    static constexpr std::size_t kMostBytes = 256 * kKiB;

    std::uint64_t id = 0;
    std::uint32_t attempt = 0;
    std::uint32_t stream = 0;
    std::uint64_t offset = 0;
    std::string data;
  };

  std::vector<JobChange> jobs;
  std::vector<EarlierOutput> earlier_outputs;
  Overrides overrides;
  std::vector<std::uint64_t> drained;  ///< If there are any, they replace the last drain's.
  // These may name jobs that have gone already.
  std::vector<std::uint64_t> expired;
  std::vector<std::uint64_t> expired_files;  ///< Jobs that stay, without their bulky output.
  Tokens new_tokens;
  std::vector<std::string> revoked_tokens;
  Duration uptime{};
  bool saves_uptime = false;  ///< Even if nothing else has changed.

  // For a shared store only.
  std::vector<OutputPiece> output_pieces;
  std::optional<std::string> report;  ///< This node's shared::Report.
  bool pools_changed = false;         ///< Those that this node runs.

  [[nodiscard]] bool touch_settings() const {
    return !overrides.empty() || !new_tokens.empty() || !revoked_tokens.empty() || pools_changed;
  }
  /// Whether there is more to them than a report.
  [[nodiscard]] bool are_news() const {
    return !jobs.empty() || !drained.empty() || !expired.empty() || !expired_files.empty() ||
           !output_pieces.empty() || saves_uptime || touch_settings();
  }
  [[nodiscard]] bool empty() const { return !are_news() && !report; }
};

class SharedStore;

/// What is kept across restarts. Reads see only what has been committed, and throw Failure.
class Store {
 public:
  enum class Detail { kSummary, kEnvironment, kEverything };

  virtual ~Store() = default;

  /// Null if this daemon has it to itself.
  virtual SharedStore* shared() { return nullptr; }

  // For the one thread that writes.

  /// Makes all of the changes durable, or none. After any error but DISK_FULL or
  /// STORE_UNAVAILABLE, nothing more can be trusted.
  virtual Result<> commit(const Changes& changes) = 0;
  virtual std::optional<std::uint64_t> find_key(const std::string& caller,
                                                std::string_view key) = 0;
  [[nodiscard]] virtual const History& history() const = 0;
  /// The highest id that a job has ever had.
  virtual std::uint64_t last_id() = 0;
  /// The jobs that are not in a final state, oldest first.
  virtual void for_each_unfinished(const std::function<void(StoredJob)>& visit) = 0;
  /// The next finished jobs after `sequence`, oldest first: all, or those that have output files.
  virtual std::vector<Finished> finished_after(std::uint64_t sequence, bool with_files,
                                               std::size_t count) = 0;

  // For any thread.

  /// Random, and made with the store. Job ids mean something only together with it.
  [[nodiscard]] virtual const std::string& id() const = 0;
  /// Throws JOB_NOT_FOUND or JOB_EXPIRED if there is none.
  virtual StoredJob load(std::uint64_t id, Detail detail) = 0;
  virtual SmallOutput small_output(std::uint64_t id, std::uint32_t attempt) = 0;
  /// The latest job that is a copy of this finished one, or 0.
  virtual std::uint64_t retried_as(std::uint64_t id) = 0;
  virtual v1::ListJobsResponse list(const v1::ListJobsRequest& request,
                                    const std::string& caller) = 0;
  virtual Overrides overrides() = 0;
  virtual std::vector<std::uint64_t> drained() = 0;
  virtual Tokens tokens() = 0;
};

/// What `read` returns, or the error if the job that it is about is not in the store. Any other
/// Failure goes on its way, since it tells nothing about the job.
template <class Read>
auto unless_gone(Read read) {
  auto result = attempt(read);
  if (!result && result.error().reason() != v1::ERROR_REASON_JOB_EXPIRED &&
      result.error().reason() != v1::ERROR_REASON_JOB_NOT_FOUND) {
    throw Failure(result.error());
  }
  return result;
}

}  // namespace poold
