#include "poold/thread_pool_executor.h"
#include "workloads.h"

namespace {

struct Pool : poold::ThreadPoolExecutor {
  explicit Pool(int workers) : ThreadPoolExecutor(poold::presets::fixed(workers)) {}
};

}  // namespace

int main() { return poold::bench::run_workloads<Pool>(); }
