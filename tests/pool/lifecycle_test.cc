#include <future>

#include "tests/pool/pool_fixture.h"

namespace poold {
namespace {

using LifecycleTest = PoolTest;

TEST_F(LifecycleTest, ShutdownReturnsAtOnceRejectsNewTasksAndLetsTheQueueRun) {
  ThreadPoolExecutor& pool = make({});
  occupy("a");
  pool.execute(noting('b'));
  pool.shutdown();
  pool.shutdown();
  EXPECT_EQ(pool.run_state(), RunState::kShutdown);
  EXPECT_THROW(pool.execute(noting('x')), RejectedError);
  release('a');
  EXPECT_TRUE(pool.await_termination(kPatience));
  EXPECT_EQ(log(), "ab");
}

TEST_F(LifecycleTest, ShutdownNowStopsRunningTasksAndReturnsTheQueueInOrderStillRunnable) {
  ThreadPoolExecutor& pool = make(presets::fixed(2));
  const auto note_stop = [this](char name) {
    return [this, name](const std::stop_token& stop) {
      const std::stop_callback on_stop(stop, noting('!'));
      block(name);
    };
  };
  pool.execute(note_stop('a'));
  await_start('a');
  pool.submit(note_stop('b'));
  await_start('b');
  pool.execute(noting('c'));
  const Future<void> drained = pool.submit(noting('d'));

  for (Task& task : pool.shutdown_now()) task();
  EXPECT_EQ(log(), "ab!!cd");
  EXPECT_EQ(drained.status(), FutureStatus::kSucceeded);
  EXPECT_TRUE(pool.shutdown_now().empty());
  pool.shutdown();
  EXPECT_EQ(pool.run_state(), RunState::kStop);
}

TEST_F(LifecycleTest, TheHookRunsOnceWhileTidyingAndBeforeWaitersWake) {
  ThreadPoolExecutor& pool = make(presets::fixed(3), {.terminated = blocked('t')});
  occupy("a");
  pool.prestart_all_core_workers();
  pool.shutdown();
  release('a');
  await_start('t');
  EXPECT_EQ(pool.run_state(), RunState::kTidying);
  EXPECT_FALSE(pool.await_termination(1ms));
  pool.shutdown_now();
  release('t');
  EXPECT_TRUE(pool.await_termination());
  EXPECT_TRUE(pool.is_terminated());
  finish();
  EXPECT_EQ(log(), "at");
}

TEST_F(LifecycleTest, APoolWithNoWorkerTerminatesAtOnceEvenIfItsHookThrows) {
  ThreadPoolExecutor& pool =
      make({}, {.on_uncaught = [this](auto) { note('u'); }, .terminated = [] { throw 1; }});
  pool.shutdown();
  EXPECT_TRUE(pool.is_terminated());
  EXPECT_EQ(log(), "u");
  EXPECT_FALSE(pool.prestart_core_worker());
}

TEST_F(LifecycleTest, AwaitingNeverTimesOutEarlyAndTakesAnyDuration) {
  ThreadPoolExecutor& pool = make({});
  const Deadline earliest = deadline_after(10ms);
  EXPECT_FALSE(pool.await_termination(std::chrono::duration<double>(0.01)));
  EXPECT_GE(Deadline::clock::now(), earliest);
  EXPECT_FALSE(pool.await_termination(std::chrono::hours::min()));

  occupy("a");
  pool.shutdown();
  auto waiter = std::async(std::launch::async,
                           [&] { return pool.await_termination(std::chrono::hours::max()); });
  EXPECT_EQ(waiter.wait_for(10ms), std::future_status::timeout);
  release('a');
  EXPECT_TRUE(waiter.get());
}

TEST_F(LifecycleTest, RemoveAndPurgeCanBeWhatLetsAPoolTerminate) {
  for (const bool purges : {false, true}) {
    ThreadPoolExecutor& pool = make({});
    pool.pause();
    Packaged<void> packaged = package(noting('a'));
    const Ticket ticket = pool.execute(std::move(packaged.task));
    threads_fail_ = true;
    pool.shutdown();
    packaged.future.cancel();
    EXPECT_FALSE(pool.is_terminated());
    EXPECT_TRUE(purges ? pool.purge() == 1 : static_cast<bool>(pool.remove(ticket)));
    EXPECT_TRUE(pool.is_terminated());
  }
}

TEST_F(LifecycleTest, APoolMayBeDestroyedAsSoonAsAnotherThreadsShutdownHasEndedIt) {
  for (int round = 0; round < 300; ++round) {
    auto pool = std::make_unique<ThreadPoolExecutor>(Settings());
    const std::jthread stopper([stopped = pool.get()] { stopped->shutdown(); });
    EXPECT_TRUE(pool->await_termination());
    pool.reset();
  }
}

TEST_F(LifecycleTest, ShutdownDoesNotWaitForAThreadFactory) {
  const auto slow = [this](std::function<void()> body) {
    block('f');
    return std::thread(std::move(body));
  };
  ThreadPoolExecutor& pool = make({}, {.thread_factory = slow});
  auto submitter = std::async(std::launch::async, [&] { return pool.try_execute(noting('x')); });
  await_start('f');
  pool.shutdown_now();
  release('f');
  EXPECT_FALSE(submitter.get());
}

TEST_F(LifecycleTest, TheDestructorRunsTheQueueAndJoinsEveryThread) {
  std::atomic<int> threads = 0;
  const auto counted = [&threads](std::function<void()> body) {
    ++threads;
    return std::thread([&threads, body = std::move(body)] {
      body();
      --threads;
    });
  };
  ThreadPoolExecutor& pool = make(presets::fixed(8), {.thread_factory = counted});
  for (int count = 0; count < 100; ++count) pool.execute(noting('a'));
  finish();
  EXPECT_EQ(log().size(), 100);
  EXPECT_EQ(threads, 0);
}

}  // namespace
}  // namespace poold
