#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "poold/asio_executor.h"
#include "tests/pool/pool_fixture.h"

namespace poold {
namespace {

namespace asio = boost::asio;
using AsioTest = PoolTest;

TEST_F(AsioTest, PostRunsOnThePoolAndPastItsBound) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  asio::post(pool.get_executor(), noting('b'));
  EXPECT_EQ(stats().queue_size, 1);
  finish();
  EXPECT_EQ(log(), "ab");
}

TEST_F(AsioTest, AStrandRunsItsHandlersInOrderAndToTheEndOfAShutdown) {
  const auto strand = asio::make_strand(make(presets::fixed(4)).get_executor());
  int next = 0;
  for (int number = 0; number < 10'000; ++number) {
    asio::post(strand, [&next, number] { EXPECT_EQ(next++, number); });
  }
  finish();
  EXPECT_EQ(next, 10'000);
}

asio::awaitable<std::thread::id> after_a_pause() {
  asio::steady_timer timer(co_await asio::this_coro::executor, 1ms);
  co_await timer.async_wait(asio::use_awaitable);
  co_return std::this_thread::get_id();
}

TEST_F(AsioTest, ACoroutineResumesOnThePool) {
  ThreadPoolExecutor& pool = make({});
  const std::thread::id worker = pool.submit([] { return std::this_thread::get_id(); }).get();
  asio::co_spawn(
      pool.get_executor(), after_a_pause(),
      [&](const std::exception_ptr&, std::thread::id id) { note(id == worker ? 'y' : 'n'); });
  await_start('y');
}

}  // namespace
}  // namespace poold
