#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "workloads.h"

namespace {

struct Pool {
  explicit Pool(int workers) : pool(workers) {}
  void execute(auto function) { boost::asio::post(pool, std::move(function)); }
  auto submit(auto function) { return poold::bench::submit_with_promise(*this, function); }

  boost::asio::thread_pool pool;
};

}  // namespace

int main() { return poold::bench::run_workloads<Pool>(); }
