#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "poold/mutex.h"
#include "server/run/invocation.h"

namespace poold {

/// What a resident handler's processes are to be.
struct Program {
  Invocation invocation;
  std::uint64_t max_jobs = 0;  ///< For each process. 0 is no limit.
  Duration ready_timeout{};

  bool operator==(const Program&) const = default;
};

/// What the resident processes of one pool have in common. Thread-safe.
class Residence {
 public:
  struct Assignment {
    std::optional<Program> program;
    std::stop_token replaced;
  };

  explicit Residence(std::string name) : name_(std::move(name)) {}

  /// If it differs from the last, each process is replaced, or ended, once it has no job.
  void assign(std::optional<Program> program);
  [[nodiscard]] Assignment assignment() const;
  [[nodiscard]] bool has_program() const;

  /// Why the last process failed to start. Empty once one has.
  void set_problem(std::string problem);
  [[nodiscard]] std::string problem() const;

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  const std::string name_;
  mutable Mutex mutex_;
  std::optional<Program> program_ POOLD_GUARDED_BY(mutex_);
  std::stop_source replaced_ POOLD_GUARDED_BY(mutex_);
  std::string problem_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
