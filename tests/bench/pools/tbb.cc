#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "workloads.h"

namespace {

struct Pool {
  explicit Pool(int workers)
      : limit(tbb::global_control::max_allowed_parallelism, workers + 1), arena(workers, 0) {}
  void execute(auto function) { arena.enqueue(std::move(function)); }
  auto submit(auto function) { return poold::bench::submit_with_promise(*this, function); }

  tbb::global_control limit;
  tbb::task_arena arena;
};

}  // namespace

int main() { return poold::bench::run_workloads<Pool>(); }
