#include <future>

#include "poold/priority_queue.h"
#include "tests/pool/pool_fixture.h"
#include "tests/pool/stack_queue.h"

namespace poold {
namespace {

using AdmissionTest = PoolTest;
using PolicyTest = PoolTest;

constexpr Settings kOneAndOne{.queue_capacity = 1};

TEST_F(AdmissionTest, BelowCoreEachTaskStartsAWorkerEvenIfOthersAreIdle) {
  ThreadPoolExecutor& pool = make(presets::fixed(2));
  EXPECT_EQ(threads_started_, 0);
  for (const std::size_t size : {1, 2, 2}) {
    pool.submit([] {}).wait();
    await(&Statistics::active_count, 0);
    EXPECT_EQ(stats().pool_size, size);
  }
}

TEST_F(AdmissionTest, GoesToCoreThenTheQueueThenMaxThenTheHandler) {
  ThreadPoolExecutor& pool = make({.core_size = 1, .max_size = 2, .queue_capacity = 2});
  occupy("a");
  EXPECT_NE(pool.execute(noting('b')), Ticket::kNone);
  pool.execute(noting('c'));
  EXPECT_EQ(stats().pool_size, 1);
  occupy("d");
  EXPECT_THROW(pool.execute(noting('e')), RejectedError);
  release('a');
  await(&Statistics::completed_count, 3);
  EXPECT_EQ(log(), "adbc");
}

TEST_F(AdmissionTest, WithNoCoreWorkersATaskStillGetsOne) {
  EXPECT_EQ(make({.core_size = 0}).submit([] { return 1; }).get(), 1);
}

TEST_F(AdmissionTest, IdleWorkersThatHaveYetToWakeCauseNoRejectionAndNoGrowth) {
  ThreadPoolExecutor& pool = make({.core_size = 4, .max_size = 8, .queue_capacity = 2});
  pool.prestart_all_core_workers();
  for (const char name : std::string("abcdef")) pool.execute(blocked(name));
  await(&Statistics::active_count, 4);
  EXPECT_EQ(stats().pool_size, 4);
  EXPECT_EQ(stats().queue_size, 2);
}

TEST_F(AdmissionTest, HandOffAcceptsOnlyWhenAWorkerIsWaiting) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  pool.prestart_core_worker();
  occupy("a");
  EXPECT_FALSE(pool.try_execute(noting('b')));
}

TEST_F(AdmissionTest, HandOffAcceptsATaskOnceThePreviousOnesFutureIsReady) {
  ThreadPoolExecutor& pool =
      make({.queue_capacity = 0}, {.after_execute = [this](auto&, auto) { block('h'); }});
  pool.submit([] {}).wait();
  pool.execute(noting('a'));  // The worker is still in the hook.
  EXPECT_FALSE(pool.try_execute(noting('b')));
  finish();
  EXPECT_EQ(log(), "hah");
}

TEST_F(AdmissionTest, AWorkerThatIsFinishingIsNotHandedWhatItSubmitsItself) {
  for (const std::size_t max : {1, 2}) {
    std::promise<bool> ran;
    ThreadPoolExecutor& pool =
        make({.max_size = max, .queue_capacity = 0}, {.on_rejection = rejection::discard});
    const auto on_done = [&] {
      const Future<void> inner = pool.submit([] {});
      ran.set_value(inner.wait_for(kPatience) && !inner.is_cancelled());
    };
    pool.execute(package([] {}, 0, on_done).task);
    EXPECT_EQ(ran.get_future().get(), max == 2);
    finish();
  }
}

TEST_F(AdmissionTest, APriorityQueueRunsTheHighestFirstAndEqualsInOrder) {
  ThreadPoolExecutor& pool = make({}, {.queue = std::make_unique<PriorityQueue>()});
  occupy("a");
  pool.execute({noting('e'), -1});
  pool.execute(noting('c'));
  pool.submit(noting('b'), 5);
  pool.execute(noting('d'));
  finish();
  EXPECT_EQ(log(), "abcde");
}

TEST_F(AdmissionTest, AUsersQueueDecidesTheOrderAndThePoolItsBound) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 2}, {.queue = std::make_unique<StackQueue>()});
  occupy("a");
  pool.execute(noting('c'));
  pool.execute(noting('b'));
  EXPECT_FALSE(pool.try_execute(noting('x')));
  finish();
  EXPECT_EQ(log(), "abc");
}

TEST_F(AdmissionTest, EagerGrowthAddsWorkersBeforeItQueuesButPrefersAnIdleOne) {
  ThreadPoolExecutor& pool = make({.core_size = 1, .max_size = 2, .growth = Growth::kEager});
  pool.prestart_core_worker();
  occupy("a");
  EXPECT_EQ(stats().pool_size, 1);
  occupy("b");
  pool.execute(noting('c'));
  EXPECT_EQ(stats().queue_size, 1);
}

TEST_F(AdmissionTest, IfNoThreadCanBeCreatedAdmissionGoesOn) {
  ThreadPoolExecutor& pool = make({.core_size = 2, .max_size = 3, .queue_capacity = 1});
  occupy("a");
  threads_fail_ = true;
  pool.execute(noting('b'));
  EXPECT_THROW(pool.execute(noting('c')), RejectedError);
  EXPECT_EQ(stats().largest_pool_size, 1);
  finish();
  EXPECT_EQ(log(), "ab");
}

TEST_F(AdmissionTest, ATaskThatNoWorkerCouldEverRunIsRejected) {
  ThreadPoolExecutor& pool =
      make({}, {.thread_factory = [](const auto&) { return std::thread(); }});
  EXPECT_THROW(pool.execute(noting('a')), RejectedError);
  EXPECT_FALSE(pool.execute_when_room(noting('a')));
  EXPECT_FALSE(pool.requeue(noting('a')));
  pool.set_thread_factory(named_threads("second"));
  pool.submit(noting('b')).wait();
  EXPECT_EQ(log(), "b");
}

TEST_F(AdmissionTest, TryExecuteGivesTheTaskBackAndRejectionsAreCounted) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0}, {.on_rejection = rejection::discard});
  occupy("a");
  pool.execute(noting('x'));
  pool.try_execute(noting('b')).refused();
  EXPECT_EQ(log(), "ab");
  EXPECT_EQ(stats().rejected_count, 2);
}

TEST_F(AdmissionTest, AnEmptyTaskIsAnError) {
  EXPECT_THROW(make({}).execute({}), std::invalid_argument);
}

TEST_F(AdmissionTest, RemoveTakesAQueuedTaskOutOnce) {
  ThreadPoolExecutor& pool = make({});
  occupy("a");
  const Ticket ticket = pool.execute(noting('b'));
  pool.execute(noting('c'));
  EXPECT_TRUE(pool.remove(ticket));
  EXPECT_FALSE(pool.remove(ticket));
  finish();
  EXPECT_EQ(log(), "ac");
}

TEST_F(AdmissionTest, PollTakesOutTheTaskThatWouldStartNext) {
  ThreadPoolExecutor& pool = make({});
  occupy("a");
  EXPECT_FALSE(pool.poll());
  pool.execute(noting('b'));
  pool.execute(noting('c'));
  EXPECT_TRUE(pool.poll());
  finish();
  EXPECT_EQ(log(), "ac");
}

TEST_F(AdmissionTest, RequeueIgnoresTheBoundAndAGracefulShutdown) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  EXPECT_TRUE(pool.requeue(noting('b')));
  pool.shutdown();
  EXPECT_TRUE(pool.requeue(noting('c')));
  EXPECT_EQ(pool.shutdown_now().size(), 2);
  EXPECT_FALSE(pool.requeue(noting('d')));
}

TEST_F(PolicyTest, AHandlerRunsOnTheSubmittersThreadWithNoLockHeldAndCanBeReplaced) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  pool.set_rejection_handler(
      [submitter = std::this_thread::get_id()](Task task, ThreadPoolExecutor& full) {
        EXPECT_EQ(std::this_thread::get_id(), submitter);
        full.reconfigure({.max_size = 2});
        return full.execute(std::move(task));
      });
  occupy("b");
}

TEST_F(PolicyTest, CallerRunsBypassesHooksAndCountersAndRunsNothingAfterShutdown) {
  ThreadPoolExecutor& pool = make(
      {.queue_capacity = 0},
      {.on_rejection = rejection::caller_runs, .before_execute = [this](auto&) { note('<'); }});
  occupy("a");
  EXPECT_EQ(pool.submit([] { return std::this_thread::get_id(); }).get(),
            std::this_thread::get_id());
  EXPECT_EQ(stats().task_count, 1);
  pool.shutdown();
  EXPECT_TRUE(pool.submit(noting('b')).is_cancelled());
  EXPECT_EQ(log(), "<a");
}

TEST_F(PolicyTest, AWorkerThatRunsATaskAsItsCallerIsNotTakenToBeFree) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0}, {.on_rejection = rejection::caller_runs});
  EXPECT_FALSE(pool.submit([&] {
                     pool.submit([] {}).wait();
                     return static_cast<bool>(pool.try_execute([] {}));
                   })
                   .get());
}

TEST_F(PolicyTest, DiscardDropsTheNewTask) {
  ThreadPoolExecutor& pool = make(kOneAndOne, {.on_rejection = rejection::discard});
  occupy("a");
  pool.execute(noting('b'));
  EXPECT_THROW(pool.submit(noting('c')).get(), CancelledError);
  finish();
  EXPECT_EQ(log(), "ab");
}

TEST_F(PolicyTest, DiscardOldestDropsTheLongestWaitingNotTheNextToRun) {
  ThreadPoolExecutor& pool =
      make({.queue_capacity = 2},
           {.queue = std::make_unique<PriorityQueue>(), .on_rejection = rejection::discard_oldest});
  occupy("a");
  const Future<void> oldest = pool.submit(noting('x'), 0);
  pool.submit(noting('b'), 9);
  pool.submit(noting('c'));
  EXPECT_TRUE(oldest.is_cancelled());
  finish();
  EXPECT_EQ(log(), "abc");
}

TEST_F(PolicyTest, DiscardOldestWithNothingToEvictDropsTheNewTask) {
  ThreadPoolExecutor& pool =
      make({.queue_capacity = 0}, {.on_rejection = rejection::discard_oldest});
  occupy("a");
  EXPECT_TRUE(pool.submit(noting('b')).is_cancelled());
}

TEST_F(PolicyTest, DiscardOldestEvictsNothingFromAQueueThatHasShrunkOrAPoolThatIsShutDown) {
  ThreadPoolExecutor& pool =
      make({.queue_capacity = 2}, {.on_rejection = rejection::discard_oldest});
  occupy("a");
  pool.execute(noting('b'));
  pool.execute(noting('c'));
  pool.reconfigure({.queue_capacity = 1});
  pool.execute(noting('x'));
  pool.reconfigure({.queue_capacity = 2});
  pool.shutdown();
  pool.execute(noting('y'));
  finish();
  EXPECT_EQ(log(), "abc");
}

}  // namespace
}  // namespace poold
