#pragma once

#include <condition_variable>
#include <functional>
#include <optional>
#include <stop_token>

#include "poold/deadline.h"
#include "poold/mutex.h"
#include "server/run/reply.h"
#include "server/run/residence.h"
#include "server/run/shim.h"

namespace poold {

/// One process of a resident handler, from its start to its end. One thread attends to it, and a
/// worker gives it jobs.
class HandlerProcess {
 public:
  /// Throws Failure if the machine is short of descriptors.
  HandlerProcess(std::string name, Program program);

  // For the thread that attends to it.

  /// Starts it, and relays what it prints until it has no process left. Calls `on_ready` when it
  /// says so. Needs a lease on `shim`, and throws Failure only if it has not started.
  void attend(Shim& shim, const std::function<void()>& on_ready);
  /// After that: why it was of no use. Empty if it was given a job, or was told to leave.
  [[nodiscard]] std::string problem() const;

  // For the worker.

  /// Nothing if the process had gone, and has seen nothing of the job. Unless it replies properly,
  /// this returns only once it has no process left.
  std::optional<HandlerReply> call(std::uint64_t job_id, std::string_view payload,
                                   const std::stop_token& stop);

  // For any thread.

  /// Has it exit as soon as it has no job.
  void retire();
  [[nodiscard]] bool takes_jobs() const;

 private:
  enum class Stage { kStarting, kIdle, kBusy, kLeaving };

  void dismiss(Duration patience) POOLD_REQUIRES(mutex_);
  bool hear_greeting();
  Deadline watch_the_time(const Shim& shim, Deadline ready_by);
  std::string see_off(Duration patience);

  const std::string name_;
  const Program program_;
  FileDescriptor channel_;
  FileDescriptor its_channel_;
  FileDescriptor doorbell_;  // For the thread that attends to it.
  std::string greeting_;

  mutable Mutex mutex_;
  std::condition_variable ended_;
  Stage stage_ POOLD_GUARDED_BY(mutex_) = Stage::kStarting;
  bool retired_ POOLD_GUARDED_BY(mutex_) = false;
  std::uint64_t jobs_ POOLD_GUARDED_BY(mutex_) = 0;
  Deadline signal_at_ POOLD_GUARDED_BY(mutex_) = kNever;
  std::string fault_ POOLD_GUARDED_BY(mutex_);  // Why it is being stopped, if its end will not say.
  std::optional<Ending> ending_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
