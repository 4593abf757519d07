#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/futures/Future.h>

#include "workloads.h"

namespace {

struct Pool {
  explicit Pool(int workers) : executor(workers) {}
  void execute(auto function) { executor.add(std::move(function)); }
  auto submit(auto function) { return folly::via(&executor, std::move(function)); }

  folly::CPUThreadPoolExecutor executor;
};

}  // namespace

int main() { return poold::bench::run_workloads<Pool>(); }
