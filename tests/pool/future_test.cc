#include <functional>

#include "tests/pool/pool_fixture.h"

namespace poold {
namespace {

using FutureTest = PoolTest;
using InvokeTest = PoolTest;
using Functions = std::vector<std::function<int(const std::stop_token&)>>;

int until_stopped(const std::stop_token& stop) {
  EXPECT_TRUE(eventually([&] { return stop.stop_requested(); }));
  return -1;
}

TEST_F(FutureTest, GivesTheValueEvenOneThatCanOnlyBeMoved) {
  ThreadPoolExecutor& pool = make({});
  EXPECT_EQ(
      *pool.submit([held = std::make_unique<int>(7)]() mutable { return std::move(held); }).get(),
      7);
  const Future<std::string> text = pool.submit([] { return std::string("again"); });
  EXPECT_EQ(text.get() + text.get(), "againagain");
}

TEST_F(FutureTest, ATimedWaitEndsAtItsDeadlineOrWithTheTask) {
  const Future<void> future = make({}).submit(blocked('a'));
  const Deadline deadline = deadline_after(5ms);
  EXPECT_FALSE(future.wait_until(deadline));
  EXPECT_GE(Deadline::clock::now(), deadline);
  release('a');
  EXPECT_TRUE(future.wait_for(std::chrono::years::max()));
  EXPECT_FALSE(future.cancel());
}

TEST_F(FutureTest, CancellingAQueuedTaskFreesItsSlotAtOnce) {
  ThreadPoolExecutor& pool =
      make({.queue_capacity = 1}, {.on_rejection = rejection::discard_oldest});
  occupy("a");
  pool.execute(noting('x'));
  const Future<void> future = pool.submit(noting('y'));  // Queued by the handler.
  EXPECT_TRUE(future.cancel());
  EXPECT_FALSE(future.cancel());
  EXPECT_EQ(stats().queue_size, 0);
  EXPECT_THROW(future.get(), CancelledError);
}

TEST_F(FutureTest, CancellingARunningTaskInterruptsItOnlyOnRequestAndNeverTheNextOne) {
  ThreadPoolExecutor& pool = make({});
  for (const auto& [name, interrupt] : {std::pair{'a', Interrupt::kNo}, {'b', Interrupt::kYes}}) {
    const Future<void> future = pool.submit([this, own = name](const std::stop_token& stop) {
      block(own);
      note(stop.stop_requested() ? '!' : '.');
    });
    await_start(name);
    EXPECT_TRUE(future.cancel(interrupt));
    EXPECT_THROW(future.get(), CancelledError);
    release(name);
  }
  pool.execute([this](const std::stop_token& stop) { note(stop.stop_requested() ? '!' : '.'); });
  finish();
  EXPECT_EQ(log(), "a.b!.");
}

TEST_F(FutureTest, ATaskDestroyedUnrunCancelsItAndItMayOutliveThePool) {
  ThreadPoolExecutor& pool = make({});
  occupy("a");
  const Future<void> dropped = pool.submit([] {});
  const Future<void> kept = pool.submit(noting('x'));
  Task last = std::move(pool.shutdown_now().back());
  EXPECT_TRUE(dropped.is_cancelled());
  finish();
  EXPECT_TRUE(kept.cancel());
  last();
  EXPECT_EQ(log(), "a");
}

TEST_F(InvokeTest, AllKeepsTheInputsOrder) {
  const auto futures =
      make(presets::fixed(2))
          .invoke_all(Functions{[this](const auto&) {
                                  block('a');
                                  return 1;
                                },
                                [](const auto&) -> int { throw std::range_error("second"); },
                                [this](const auto&) {
                                  release('a');
                                  return 3;
                                }});
  ASSERT_EQ(futures.size(), 3);
  EXPECT_EQ(futures[0].get(), 1);
  EXPECT_THROW(futures[1].get(), std::range_error);
  EXPECT_EQ(futures[2].get(), 3);
}

TEST_F(InvokeTest, AllCancelsTheRestAtTheDeadline) {
  const auto futures = make({}).invoke_all(Functions{until_stopped,
                                                     [this](const auto&) {
                                                       note('x');
                                                       return 2;
                                                     }},
                                           deadline_after(10ms));
  EXPECT_TRUE(futures.at(0).is_cancelled() && futures.at(1).is_cancelled());
  finish();
  EXPECT_EQ(log(), "");
}

TEST_F(InvokeTest, AllCancelsWhatItHadSubmittedIfOneIsRejected) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 1});
  EXPECT_THROW(pool.invoke_all(Functions(3, until_stopped)), RejectedError);
  await(&Statistics::active_count, 0);
}

TEST_F(InvokeTest, AnyGivesTheFirstSuccessAndCancelsTheRest) {
  EXPECT_EQ(make(presets::fixed(2))
                .invoke_any(Functions{until_stopped, [](const auto&) -> int { throw 1; },
                                      [](const auto&) { return 3; }, until_stopped}),
            3);
  await(&Statistics::active_count, 0);
}

TEST_F(InvokeTest, AnyThrowsTheLastFailureOrTimesOut) {
  ThreadPoolExecutor& pool = make({});
  EXPECT_THROW(
      pool.invoke_any(Functions{[](const auto&) -> int { throw 1; },
                                [](const auto&) -> int { throw std::range_error("last"); }}),
      std::range_error);
  EXPECT_THROW(pool.invoke_any(Functions{until_stopped}, deadline_after(5ms)), TimeoutError);
  EXPECT_THROW(pool.invoke_any(Functions()), std::invalid_argument);
}

TEST_F(InvokeTest, AnyDoesNotWaitForTasksThatWereDiscarded) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0}, {.on_rejection = rejection::discard});
  occupy("a");
  EXPECT_THROW(pool.invoke_any(Functions(2, until_stopped)), CancelledError);
}

}  // namespace
}  // namespace poold
