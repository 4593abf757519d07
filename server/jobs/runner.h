#pragma once

#include <functional>
#include <memory>

#include "server/jobs/pool.h"
#include "server/jobs/supervisor.h"
#include "server/jobs/uploads.h"
#include "server/run/resident.h"
#include "server/run/shim.h"

namespace poold {

/// Runs the jobs of the worker on whose thread it was made, and owns that worker's processes.
class Runner {
 public:
  /// Starts the pool's resident handler, if it has one.
  Runner(Pool& pool, Supervisor& supervisor, Uploads& uploads, Launcher& launcher);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  void run(const JobPtr& job, const TaskContext& context);

 private:
  void run_command(const JobPtr& job, const TaskContext& context);
  void run_call(const JobPtr& job, const TaskContext& context);
  bool await_resident(const JobPtr& job, const std::stop_token& stop);
  Result<> start_resident();
  HandlerReply call(const Job& job, const std::stop_token& stop);
  CallEnding ending_of(HandlerReply reply, const Run& run) const;
  Result<> keep_in_file(const Run& run, Stream stream, std::string_view data) const;

  Pool& pool_;
  Supervisor& supervisor_;
  Uploads& uploads_;
  Launcher& launcher_;
  const std::function<void()> flush_ = [this] { supervisor_.flush(); };
  std::shared_ptr<const PoolConfig> config_;
  Shim shim_{launcher_};
  std::unique_ptr<Resident> resident_;
};

}  // namespace poold
