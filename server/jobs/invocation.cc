#include "server/jobs/invocation.h"

#include <sys/stat.h>

#include <cmath>

namespace poold {
namespace {

constexpr mode_t kDefaultUmask = S_IWGRP | S_IWOTH;

using VariableList = std::vector<Environment::Variable>;

// Later variables win.
std::string environment_of(const PoolConfig& pool, bool exact, const VariableList& own) {
  VariableList variables;
  if (!exact) {
    variables = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                 {"HOME", pool.account.home.native()},
                 {"USER", pool.account.name},
                 {"LANG", "C.UTF-8"}};
  }
  variables.insert(variables.end(), pool.env.begin(), pool.env.end());
  variables.insert(variables.end(), own.begin(), own.end());
  return Environment::join(variables);
}

template <class Command>
Invocation fill_in(const Command& command, const v1::Limits& limits, const VariableList& variables,
                   const PoolConfig& pool) {
  const std::filesystem::path& base = pool.work_dir.empty() ? pool.account.home : pool.work_dir;
  return {.argv = {command.argv().begin(), command.argv().end()},
          .environment = environment_of(pool, command.exact_env(), variables),
          .directory = command.cwd().empty() ? base : base / command.cwd(),
          .input = {},
          .umask = command.has_umask() ? command.umask() : kDefaultUmask,
          .uid = pool.account.uid,
          .limits = limits_of(limits, pool),
          .timeout = {},
          .kill_grace = pool.kill_grace};
}

}  // namespace

shim::Limits limits_of(const v1::Limits& own, const PoolConfig& pool) {
  v1::Limits all = pool.limits;
  all.MergeFrom(own);
  return {.memory_bytes = all.memory_bytes(),
          .cpu_microseconds =
              static_cast<std::uint64_t>(std::llround(all.cpus() * shim::kCpuPeriodMicroseconds)),
          .processes = all.processes()};
}

Invocation invocation_of(const Run& run, const PoolConfig& pool) {
  const Job& job = *run.job;
  const v1::JobSpec spec = job.spec();
  const std::string id = std::to_string(job.id());
  const std::string number = std::to_string(run.attempt);
  VariableList variables = job.environment ? job.environment->variables() : VariableList();
  variables.insert(variables.end(), {{"POOLD_JOB_ID", id}, {"POOLD_ATTEMPT", number}});

  Invocation invocation = visit_command(
      spec, [&](const auto& command) { return fill_in(command, spec.limits(), variables, pool); });
  invocation.input = job.input;
  invocation.timeout = timeout_of(job, pool);
  invocation.max_output = pool.max_output;
  return invocation;
}

std::optional<Duration> timeout_of(const StoredJob& job, const PoolConfig& pool) {
  const Duration own = job.timeout();
  return own == Duration::zero() ? pool.timeout : own;
}

Program program_of(const std::string& name, const PoolConfig& pool) {
  const HandlerConfig& handler = *pool.handler;
  v1::Command command;
  command.mutable_argv()->Assign(handler.command.begin(), handler.command.end());
  return {.invocation = fill_in(command, {}, {{"POOLD_HANDLER", name}}, pool),
          .max_jobs = handler.max_jobs,
          .ready_timeout = handler.ready_timeout};
}

}  // namespace poold
