#include "server/jobs/invocation.h"

#include <sys/stat.h>

namespace poold {
namespace {

constexpr mode_t kDefaultUmask = S_IWGRP | S_IWOTH;

// Later variables win.
std::string environment_of(const StoredJob& job, bool exact, std::uint32_t attempt,
                           const PoolConfig& pool, const Account& account) {
  std::vector<Environment::Variable> variables;
  if (!exact) {
    variables = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                 {"HOME", account.home.native()},
                 {"USER", account.name},
                 {"LANG", "C.UTF-8"}};
  }
  variables.insert(variables.end(), pool.env.begin(), pool.env.end());
  if (job.environment) {
    const std::vector<Environment::Variable> own = job.environment->variables();
    variables.insert(variables.end(), own.begin(), own.end());
  }
  const std::string id = std::to_string(job.status.id());
  const std::string number = std::to_string(attempt);
  variables.insert(variables.end(), {{"POOLD_JOB_ID", id}, {"POOLD_ATTEMPT", number}});
  return Environment::join(variables);
}

}  // namespace

Invocation invocation_of(const StoredJob& job, std::uint32_t attempt, const PoolConfig& pool,
                         const Account& account) {
  const v1::JobSpec spec = job.spec();
  const std::filesystem::path& base = pool.work_dir.empty() ? account.home : pool.work_dir;
  return visit_command(spec, [&](const auto& command) {
    return Invocation{
        .argv = {command.argv().begin(), command.argv().end()},
        .environment = environment_of(job, command.exact_env(), attempt, pool, account),
        .directory = command.cwd().empty() ? base : base / command.cwd(),
        .input = job.input,
        .umask = command.has_umask() ? command.umask() : kDefaultUmask,
        .timeout = spec.has_timeout() ? from_proto(spec.timeout()) : pool.timeout,
        .kill_grace = pool.kill_grace,
        .max_output = pool.max_output};
  });
}

}  // namespace poold
