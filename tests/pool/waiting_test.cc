// Waiting for room, and pausing.

#include <future>

#include "tests/pool/pool_fixture.h"

namespace poold {
namespace {

class WaitingTest : public PoolTest {
 protected:
  /// Counts the task if it is admitted, and notes its name in upper case if it is refused.
  WaitId wait_with(ThreadPoolExecutor& pool, char name) {
    return pool
        .execute_or_wait(blocked(name),
                         [this, name](Admission admission) {
                           answers_ += admission ? 1 : 0;
                           if (!admission) note(static_cast<char>(std::toupper(name)));
                         })
        .id;
  }

  std::atomic<int> answers_ = 0;
};

using PauseTest = WaitingTest;

TEST_F(WaitingTest, WithRoomThereIsNoWait) {
  const Waiting waiting = make({}).execute_or_wait(noting('a'), [](Admission) { FAIL(); });
  EXPECT_EQ(waiting.id, WaitId::kNone);
  EXPECT_TRUE(waiting.admission);
}

TEST_F(WaitingTest, RoomGoesToThoseWhoWaitedInOrderAndBeforeNewcomers) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 1});
  occupy("a");
  const Ticket queued = pool.execute(noting('x'));
  for (const char name : {'b', 'c', 'd'}) wait_with(pool, name);
  pool.remove(queued);
  EXPECT_EQ(answers_, 1);
  EXPECT_FALSE(pool.try_execute(noting('y')));
  release('*');
  await(&Statistics::completed_count, 4);
  EXPECT_EQ(log(), "abcd");
}

TEST_F(WaitingTest, ACancelledWaitGivesTheTaskBackAndIsNotAnswered) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  const WaitId wait = wait_with(pool, 'b');
  EXPECT_TRUE(pool.cancel_wait(wait));
  EXPECT_FALSE(pool.cancel_wait(wait));
  finish();
  EXPECT_EQ(log(), "a");
}

TEST_F(WaitingTest, ABlockingWaitEndsWithRoomOrAtItsDeadline) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  const Deadline deadline = deadline_after(5ms);
  EXPECT_FALSE(pool.execute_when_room(noting('x'), deadline));
  EXPECT_GE(Deadline::clock::now(), deadline);

  auto patient =
      std::async(std::launch::async, [&] { return pool.execute_when_room(noting('b')); });
  await(&Statistics::waiting_count, 1);
  release('a');
  EXPECT_TRUE(patient.get());
  await_start('b');
}

TEST_F(WaitingTest, RaisingMaxOrTheCapacityLetsWaitersIn) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  for (const char name : {'b', 'c'}) wait_with(pool, name);
  pool.reconfigure({.max_size = 2});
  await_start('b');
  pool.reconfigure({.queue_capacity = 1});
  EXPECT_EQ(answers_, 2);
}

TEST_F(WaitingTest, ShutdownRefusesThoseWhoWait) {
  ThreadPoolExecutor& pool = make({.queue_capacity = 0});
  occupy("a");
  wait_with(pool, 'b');
  pool.shutdown();
  EXPECT_EQ(log(), "aB");
}

TEST_F(PauseTest, APausedPoolStartsNoTaskAndOnlyQueues) {
  ThreadPoolExecutor& pool = make({.core_size = 2, .max_size = 4, .queue_capacity = 2});
  occupy("a");
  pool.pause();
  pool.execute(blocked('b'));
  pool.execute(blocked('c'));
  EXPECT_FALSE(pool.try_execute(noting('x')));
  release('a');
  await(&Statistics::active_count, 0);
  EXPECT_EQ(stats().queue_size, 2);
  EXPECT_EQ(stats().pool_size, 1);
  pool.resume();
  await(&Statistics::active_count, 2);
}

TEST_F(PauseTest, ResumingServesAWaiterOfAPoolThatHasNoWorker) {
  ThreadPoolExecutor& pool = make({.core_size = 0, .queue_capacity = 0});
  pool.pause();
  EXPECT_NE(wait_with(pool, 'a'), WaitId::kNone);
  pool.resume();
  await_start('a');
}

TEST_F(PauseTest, ShuttingDownEndsThePause) {
  ThreadPoolExecutor& pool = make({});
  pool.pause();
  pool.execute(noting('a'));
  finish();
  EXPECT_EQ(log(), "a");
}

}  // namespace
}  // namespace poold
