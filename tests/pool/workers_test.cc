// Settings, keep-alive, hooks, exceptions and resizing.

#include <pthread.h>

#include <array>

#include "tests/pool/pool_fixture.h"

namespace poold {
namespace {

using SettingsTest = PoolTest;
using WorkersTest = PoolTest;
using ResizingTest = PoolTest;

TEST_F(SettingsTest, ImpossibleOnesAreRefusedAndChangeNothing) {
  const Settings valid{.core_size = 2, .max_size = 4};
  ThreadPoolExecutor& pool = make(valid);
  for (const SettingsChange& change :
       std::vector<SettingsChange>{{.core_size = 0, .max_size = 0},
                                   {.core_size = 5, .queue_capacity = 1},
                                   {.keep_alive = -1ns},
                                   {.keep_alive = 0s, .allow_core_timeout = true}}) {
    EXPECT_THROW(pool.reconfigure(change), std::invalid_argument);
    EXPECT_EQ(pool.settings(), valid);
    EXPECT_THROW(ThreadPoolExecutor(change.applied_to(valid)), std::invalid_argument);
  }
}

TEST_F(SettingsTest, ThePresetsAreJavas) {
  EXPECT_EQ(presets::fixed(3),
            (Settings{.core_size = 3, .max_size = 3, .queue_capacity = kUnbounded}));
  EXPECT_EQ(presets::single_thread(), presets::fixed(1));
  EXPECT_EQ(presets::cpu_bound(), presets::fixed(usable_cpus() + 1));
  EXPECT_EQ(presets::io_bound(), presets::fixed(2 * usable_cpus()));
  ThreadPoolExecutor& cached = make(presets::cached());
  for (int round = 0; round < 10; ++round) {
    cached.submit([] {}).wait();
    await(&Statistics::active_count, 0);
  }
  EXPECT_EQ(threads_started_, 1);
  occupy("abc");
}

TEST_F(WorkersTest, CoreWorkersCanBePrestartedOneOrAll) {
  ThreadPoolExecutor& pool = make({.core_size = 3, .max_size = 5});
  EXPECT_TRUE(pool.prestart_core_worker());
  EXPECT_EQ(pool.prestart_all_core_workers(), 2);
  EXPECT_FALSE(pool.prestart_core_worker());
  EXPECT_EQ(stats().pool_size, 3);
}

TEST(Workers, AreNamedByDefault) {
  const auto own_name = [] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return std::string(name.data());
  };
  EXPECT_THAT(ThreadPoolExecutor({}).submit(own_name).get(), testing::MatchesRegex("pool[0-9]+-1"));
  EXPECT_EQ(ThreadPoolExecutor({}, {.thread_factory = named_threads("a-very-long-prefix")})
                .submit(own_name)
                .get(),
            "a-very-long-p-1");
}

TEST_F(WorkersTest, AnyOfThemMayBeTheOneToLeave) {
  make({.core_size = 1, .max_size = 2, .queue_capacity = 0, .keep_alive = 1ms});
  occupy("ab");
  release('a');  // On the worker that came first.
  await(&Statistics::pool_size, 1);
  EXPECT_EQ(stats().active_count, 1);
}

TEST_F(WorkersTest, SimultaneousTimeOutsStopAtCore) {
  make({.core_size = 3, .max_size = 12, .queue_capacity = 0, .keep_alive = 0s});
  occupy("abcdefghijkl");
  release('*');
  await(&Statistics::active_count, 0);
  EXPECT_EQ(stats().pool_size, 3);
}

TEST_F(WorkersTest, NoneLeavesBeforeItsKeepAliveIsOverAndCoreOnesOnlyIfAllowed) {
  ThreadPoolExecutor& pool = make({.keep_alive = 20ms, .allow_core_timeout = true});
  const Deadline earliest = deadline_after(20ms);
  pool.execute([] {});
  await(&Statistics::pool_size, 0);
  EXPECT_GE(Deadline::clock::now(), earliest);
}

TEST_F(WorkersTest, TheLastOneStaysWhileWorkIsQueued) {
  ThreadPoolExecutor& pool = make({.core_size = 0, .keep_alive = 0s});
  occupy("a");
  pool.pause();
  const Ticket ticket = pool.execute(noting('b'));
  release('a');
  await(&Statistics::active_count, 0);
  EXPECT_EQ(stats().pool_size, 1);
  pool.remove(ticket);
  await(&Statistics::pool_size, 0);
}

TEST_F(WorkersTest, ATrickleOfWorkLetsTheOthersTimeOut) {
  ThreadPoolExecutor& pool =
      make({.core_size = 1, .max_size = 8, .queue_capacity = 0, .keep_alive = 20ms});
  occupy("abcdefgh");
  release('*');
  await(&Statistics::active_count, 0);
  EXPECT_TRUE(eventually([&] {
    pool.submit([] {}).wait();
    return stats().pool_size <= 2;
  }));
}

TEST_F(WorkersTest, AnExceptionReachesTheHookThenTheHandlerAndTheThreadIsReplaced) {
  ThreadPoolExecutor& pool =
      make({}, {.before_execute = [this](auto&) { note('<'); },
                .after_execute = [this](auto&, auto thrown) { note(thrown ? '!' : '>'); },
                .on_uncaught =
                    [this](auto thrown) {
                      EXPECT_THROW(std::rethrow_exception(thrown), std::range_error);
                      note('u');
                    }});
  pool.execute([] { throw std::range_error("task"); });
  const Future<void> kept = pool.submit([] { throw std::range_error("kept"); });
  await(&Statistics::completed_count, 2);
  EXPECT_EQ(log(), "<!u<>");
  EXPECT_THROW(kept.get(), std::range_error);
  EXPECT_EQ(threads_started_, 2);
  EXPECT_EQ(stats().largest_pool_size, 1);
}

TEST_F(WorkersTest, IfItsReplacementCannotStartAThreadCarriesOn) {
  ThreadPoolExecutor& pool = make({}, {.on_uncaught = [](auto) {}});
  pool.prestart_core_worker();
  threads_fail_ = true;
  pool.execute([] { throw 1; });
  EXPECT_EQ(pool.submit([] { return 2; }).get(), 2);
}

TEST_F(WorkersTest, WithAShortageHookAPoolThatGetsNoThreadQueuesUntilItIsToldToTryAgain) {
  int shortages = 0;
  ThreadPoolExecutor& pool = make({}, {.on_thread_shortage = [&shortages] { ++shortages; }});
  threads_fail_ = true;
  Future<int> answer = pool.submit([] { return 2; });
  EXPECT_EQ(shortages, 1);
  EXPECT_EQ(stats().queue_size, 1);
  threads_fail_ = false;
  pool.reconfigure({});
  EXPECT_EQ(answer.get(), 2);
}

TEST_F(WorkersTest, IfBeforeExecuteThrowsTheTaskAndAfterExecuteAreSkipped) {
  ThreadPoolExecutor& pool = make({}, {.before_execute = [](auto&) { throw 1; },
                                       .after_execute = [this](auto&, auto) { note('>'); },
                                       .on_uncaught = [this](auto) { note('u'); }});
  EXPECT_THROW(pool.submit(noting('a')).get(), CancelledError);
  EXPECT_EQ(log(), "u");
}

TEST_F(WorkersTest, OnIdleRunsOnceAfterARunOfTasks) {
  ThreadPoolExecutor& pool = make({}, {.on_idle = noting('.')});
  occupy("a");
  pool.execute(noting('b'));
  finish();
  EXPECT_EQ(log(), "ab.");
}

TEST_F(WorkersTest, TheStatisticsAddUp) {
  ThreadPoolExecutor& pool = make(presets::fixed(2));
  occupy("ab");
  for (const char name : {'c', 'd', 'e'}) pool.execute(blocked(name));
  release('a');
  await_start('c');
  const Statistics now = stats();
  EXPECT_EQ(std::tuple(now.pool_size, now.largest_pool_size, now.active_count, now.queue_size,
                       now.task_count, now.completed_count),
            std::tuple(2U, 2U, 2U, 2U, 5U, 1U));
}

TEST_F(ResizingTest, CoreAndMaxChangeInOneStepInEitherDirection) {
  ThreadPoolExecutor& pool = make(presets::fixed(10));
  pool.reconfigure({.core_size = 9, .max_size = 9});
  pool.reconfigure({.core_size = 40, .max_size = 60});
  EXPECT_EQ(pool.settings(), (Settings{.core_size = 40, .max_size = 60}));
}

TEST_F(ResizingTest, RaisingMaxStartsNoWorkerAndRaisingCoreOneForEachQueuedTask) {
  ThreadPoolExecutor& pool = make({});
  occupy("a");
  for (const char name : {'b', 'c', 'd'}) pool.execute(blocked(name));
  pool.reconfigure({.max_size = 9});
  EXPECT_EQ(stats().pool_size, 1);
  pool.reconfigure({.core_size = 3});
  EXPECT_EQ(stats().pool_size, 3);
  pool.reconfigure({.core_size = 9});
  await(&Statistics::active_count, 4);
  EXPECT_EQ(stats().pool_size, 4);
}

TEST_F(ResizingTest, AfterLoweringCoreWorkersWaitOutTheKeepAliveWhichCanBeShortened) {
  ThreadPoolExecutor& pool = make({.core_size = 3, .max_size = 3, .keep_alive = 1h});
  pool.prestart_all_core_workers();
  pool.reconfigure({.core_size = 1});
  occupy("abc");  // All three are still there, or two of these would stay queued.
  release('*');
  await(&Statistics::active_count, 0);
  pool.reconfigure({.keep_alive = 1ms});
  await(&Statistics::pool_size, 1);
}

TEST_F(ResizingTest, AfterLoweringMaxWorkersLeaveBeforeTakingAnotherTask) {
  ThreadPoolExecutor& pool = make(presets::fixed(3));
  occupy("abc");
  pool.execute(noting('d'));
  pool.reconfigure({.core_size = 1, .max_size = 1});
  release('a');
  release('b');
  await(&Statistics::pool_size, 1);
  EXPECT_EQ(log(), "abc");
}

TEST_F(ResizingTest, NeitherResizingNorShutdownInterruptsATask) {
  ThreadPoolExecutor& pool = make(presets::fixed(2));
  occupy("a");
  const Future<bool> stopped = pool.submit([this](const std::stop_token& stop) {
    block('b');
    return stop.stop_requested();
  });
  await_start('b');
  pool.reconfigure({.core_size = 0, .max_size = 1});
  pool.shutdown();
  release('b');
  EXPECT_FALSE(stopped.get());
}

TEST_F(ResizingTest, ShrinkingTheQueueDropsNothingAndAdmitsNothingUntilItIsBelow) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 3});
  occupy("a");
  for (const char name : {'b', 'c', 'd'}) pool.execute(blocked(name));
  pool.reconfigure({.queue_capacity = 2});
  release('a');
  await_start('b');
  EXPECT_FALSE(pool.try_execute(noting('x')));
  release('b');
  await_start('c');
  pool.execute(noting('e'));
  finish();
  EXPECT_EQ(log(), "abcde");
}

}  // namespace
}  // namespace poold
