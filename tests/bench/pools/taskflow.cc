#include <taskflow/taskflow.hpp>

#include "workloads.h"

namespace {

struct Pool {
  explicit Pool(int workers) : executor(workers) {}
  void execute(auto function) { executor.silent_async(std::move(function)); }
  auto submit(auto function) { return executor.async(std::move(function)); }

  tf::Executor executor;
};

}  // namespace

int main() { return poold::bench::run_workloads<Pool>(); }
