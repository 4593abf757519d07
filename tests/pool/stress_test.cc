// The races. Whatever happens, each task runs exactly once, or is rejected, or is returned.

#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <random>

#include "poold/priority_queue.h"
#include "poold/thread_pool_executor.h"
#include "tests/support/eventually.h"

namespace poold {
namespace {

using namespace std::chrono_literals;
using Random = std::minstd_rand;

// Counts the ends that each task comes to.
class Fates {
 public:
  struct Counted {
    void operator()() const { ++*ends; }
    std::atomic<int>* ends;
  };

  explicit Fates(std::size_t tasks) : ends_(tasks) {}

  Counted next() { return {&ends_.at(used_++)}; }

  /// For a task that was rejected or returned.
  static void settle(Task task) {
    if (task) task();
  }

  [[nodiscard]] bool each_ended_once() const {
    return std::all_of(ends_.begin(), ends_.begin() + used_,
                       [](const auto& ends) { return ends == 1; });
  }

 private:
  std::vector<std::atomic<int>> ends_;
  std::atomic<std::ptrdiff_t> used_ = 0;
};

// Runs each on a thread of its own, all from the same instant.
void race(std::size_t seed, const std::vector<std::function<void(Random&)>>& runners) {
  std::latch ready(std::ssize(runners));
  std::vector<std::jthread> threads;
  threads.reserve(runners.size());
  for (const auto& runner : runners) {
    threads.emplace_back([&, own = seed * 31 + threads.size() + 1] {
      Random random(own);
      ready.arrive_and_wait();
      runner(random);
    });
  }
}

void dawdle(Random& random, std::size_t most_microseconds) {
  const Deadline until =
      deadline_after(std::chrono::nanoseconds(random() % (most_microseconds * 1000)));
  while (Deadline::clock::now() < until) {
  }
}

SettingsChange any_change(Random& random) {
  const std::size_t max = 1 + random() % 4;
  return {.core_size = random() % (max + 1),
          .max_size = max,
          .queue_capacity = std::array<std::size_t, 4>{0, 1, 5, kUnbounded}[random() % 4],
          .keep_alive = std::chrono::microseconds(1 + random() % 100),
          .allow_core_timeout = random() % 2 == 0,
          .growth = random() % 2 == 0 ? Growth::kEager : Growth::kQueueFirst};
}

Settings any_settings(unsigned seed) {
  Random random(seed * 7919 + 1);
  return any_change(random).applied_to({});
}

// Submits in every way that there is.
void submit_any(ThreadPoolExecutor& pool, Task task, Random& random) {
  std::vector<Task> evicted;
  switch (random() % 6) {
    case 0:
      return Fates::settle(pool.execute_when_room(std::move(task), deadline_after(50us)).refused);
    case 1: return Fates::settle(pool.requeue(std::move(task)).refused);
    case 2:
      Fates::settle(pool.displace_oldest(std::move(task), evicted).refused);
      for (Task& oldest : evicted) oldest();
      return;
    case 3: {
      Waiting waiting = pool.execute_or_wait(
          std::move(task), [](Admission ended) { Fates::settle(std::move(ended.refused)); });
      Fates::settle(std::move(waiting.admission.refused));
      if (random() % 2 == 0) Fates::settle(pool.cancel_wait(waiting.id));
      return;
    }
    default:
      Admission admission = pool.try_execute(std::move(task));
      Fates::settle(std::move(admission.refused));
      if (random() % 4 == 0) Fates::settle(pool.remove(admission.ticket));
  }
}

std::function<void(Random&)> submitter(ThreadPoolExecutor& pool, Fates& fates, int tasks) {
  return [&pool, &fates, tasks](Random& random) {
    for (int count = 0; count < tasks; ++count) submit_any(pool, fates.next(), random);
  };
}

TEST(Stress, ExecuteAgainstShutdown) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Fates fates(100);
    std::atomic<int> terminations = 0;
    ThreadPoolExecutor pool(any_settings(seed), {.terminated = [&] { ++terminations; }});
    const auto stopper = [&](Random& random) {
      dawdle(random, 200);
      if (random() % 2 == 0) return pool.shutdown();
      for (Task& task : pool.shutdown_now()) task();
    };
    race(seed, {submitter(pool, fates, 50), submitter(pool, fates, 50), stopper, stopper});
    ASSERT_TRUE(pool.await_termination(kPatience)) << seed;
    ASSERT_TRUE(fates.each_ended_once()) << seed;
    ASSERT_EQ(terminations, 1);
  }
}

TEST(Stress, TimeOutAgainstEnqueue) {
  for (const Growth growth : {Growth::kQueueFirst, Growth::kEager}) {
    ThreadPoolExecutor pool({.core_size = 0, .max_size = 2, .keep_alive = 20us, .growth = growth});
    Random random(1);
    for (int round = 0; round < 3000; ++round) {
      dawdle(random, 120);
      ASSERT_TRUE(pool.submit([] {}).wait_for(kPatience)) << round;
    }
  }
}

// The tasks of a round can only end together, so one that is left in the queue shows.
TEST(Stress, EveryQueuedTaskGetsAnIdleWorker) {
  constexpr int kWorkers = 4;
  ThreadPoolExecutor pool(presets::fixed(kWorkers));
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto arrived = std::make_shared<std::atomic<int>>(0);
    const auto meet = [arrived] {
      ++*arrived;
      return eventually([&] { return *arrived == kWorkers; });
    };
    dawdle(random, 30);
    for (const Future<bool>& met : pool.invoke_all(std::vector(kWorkers, meet)))
      ASSERT_TRUE(met.get()) << round;
  }
}

TEST(Stress, ResizeAndPauseAgainstEverything) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Fates fates(1000);
    ThreadPoolExecutor pool(any_settings(seed),
                            {.queue = seed % 2 == 0 ? nullptr : std::make_unique<PriorityQueue>(),
                             .on_idle = seed % 3 == 0 ? [] {} : std::function<void()>()});
    const auto resizer = [&](Random& random) {
      for (int count = 0; count < 40; ++count) {
        if (random() % 4 == 0) pool.pause();
        pool.reconfigure(any_change(random));
        dawdle(random, 50);
        pool.resume();
        EXPECT_LE(pool.statistics().largest_pool_size, 4);
      }
    };
    race(seed, {submitter(pool, fates, 500), submitter(pool, fates, 500), resizer, resizer});
    // Without a shutdown, which would wake a worker that had been forgotten.
    ASSERT_TRUE(eventually([&] { return fates.each_ended_once(); })) << seed;
  }
}

TEST(Stress, TheBoundsAreExact) {
  ThreadPoolExecutor pool({.core_size = 1, .max_size = 3, .queue_capacity = 4, .keep_alive = 0s});
  std::atomic<int> running = 0;
  const auto flood = [&](Random&) {
    for (int count = 0; count < 20'000; ++count) {
      std::ignore = pool.try_execute([&running] {
        EXPECT_LE(++running, 3);
        --running;
      });
      ASSERT_LE(pool.statistics().queue_size, 4);
    }
  };
  race(1, {flood, flood, flood});
  pool.shutdown();
  pool.await_termination();
  EXPECT_EQ(pool.statistics().completed_count + pool.statistics().rejected_count, 60'000);
}

TEST(Stress, CancelAgainstRunningWaitingAndThePoolsEnd) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    constexpr std::size_t kTasks = 40;
    std::array<std::atomic<int>, kTasks> runs{};
    std::array<std::atomic<int>, kTasks> cancellations{};
    std::optional<ThreadPoolExecutor> pool(presets::fixed(2));
    std::vector<Future<void>> futures;
    futures.reserve(kTasks);
    pool->pause();
    for (auto& count : runs)
      futures.push_back(pool->submit([&count](const std::stop_token&) { ++count; }));
    const auto canceller = [&](Random& random) {
      for (std::size_t index = 0; index < kTasks; ++index) {
        dawdle(random, 4);
        if (random() % 2 == 0 && futures[index].cancel()) ++cancellations[index];
      }
    };
    race(seed, {canceller, canceller, [&](Random&) { pool.reset(); },
                [&](Random&) { std::ranges::for_each(futures, &Future<void>::wait); }});
    for (std::size_t index = 0; index < kTasks; ++index) {
      ASSERT_EQ(cancellations[index], futures[index].is_cancelled() ? 1 : 0);
      ASSERT_TRUE(runs[index] == 1 || (runs[index] == 0 && futures[index].is_cancelled()));
    }
  }
}

TEST(Stress, ThreadCreationThatFailsAndTasksThatThrow) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Fates fates(400);
    std::atomic<unsigned> attempts = seed;
    const auto flaky = [&attempts](std::function<void()> body) {
      return ++attempts % 3 == 0 ? std::thread(std::move(body)) : std::thread();
    };
    ThreadPoolExecutor pool(any_settings(seed),
                            {.thread_factory = flaky, .on_uncaught = [](auto) {}});
    const auto thrower = [&](Random& random) {
      for (int count = 0; count < 200; ++count) {
        const Fates::Counted counted = fates.next();
        const auto task = [counted, throws = random() % 8 == 0] {
          counted();
          if (throws) throw 1;
        };
        if (!pool.try_execute(task)) counted();
      }
    };
    race(seed, {thrower, thrower});
    ASSERT_TRUE(eventually([&] { return fates.each_ended_once(); })) << seed;
  }
}

TEST(Stress, TasksThatResizeAndShutDownTheirOwnPool) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Fates fates(200);
    ThreadPoolExecutor pool(any_settings(seed));
    const auto meddler = [&](Random& random) {
      for (int count = 0; count < 50; ++count) {
        submit_any(
            pool,
            [&pool, counted = fates.next(), change = any_change(random), choice = random() % 40] {
              counted();
              if (choice == 0) return pool.shutdown();
              if (choice != 1) return pool.reconfigure(change);
              for (Task& task : pool.shutdown_now()) task();
            },
            random);
      }
    };
    race(seed, {meddler, meddler, submitter(pool, fates, 100)});
    pool.shutdown();
    ASSERT_TRUE(pool.await_termination(kPatience)) << seed;
    ASSERT_TRUE(fates.each_ended_once()) << seed;
  }
}

}  // namespace
}  // namespace poold
