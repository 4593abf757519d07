#include "server/run/residence.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace poold {

void Residence::assign(std::optional<Program> program) {
  std::stop_source former;
  {
    const MutexLock lock(mutex_);
    if (program == program_) return;
    program_ = std::move(program);
    problem_.clear();
    former.swap(replaced_);
  }
  former.request_stop();
}

Residence::Assignment Residence::assignment() const {
  const MutexLock lock(mutex_);
  return {.program = program_, .replaced = replaced_.get_token()};
}

bool Residence::has_program() const {
  const MutexLock lock(mutex_);
  return program_.has_value();
}

void Residence::set_problem(std::string problem) {
  const MutexLock lock(mutex_);
  if (!problem.empty() && problem != problem_) spdlog::warn("handler '{}': {}", name_, problem);
  problem_ = std::move(problem);
}

std::string Residence::problem() const {
  const MutexLock lock(mutex_);
  return problem_;
}

}  // namespace poold
