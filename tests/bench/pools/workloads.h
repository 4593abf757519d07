#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <future>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// The pool workloads, which JdkPool.java has too. Each prints a line of "name<TAB>value".
//
// A Pool is constructed from a number of workers, and has execute(function) and submit(function),
// whose result has get(). Every queue is unbounded.
namespace poold::bench {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline void spin_for(std::chrono::nanoseconds time) {
  for (const auto until = Clock::now() + time; Clock::now() < until;) {
  }
}

inline void require(bool right) {
  if (!right) std::abort();
}

/// Counts the tasks that have run, without making the workers share a cache line.
class Count {
 public:
  static void add_one() {
    thread_local Slot* own = nullptr;
    if (own == nullptr) own = &slots().at(used_++);
    // Relaxed: only this thread writes it, and nothing is read on the strength of it.
    own->count.store(own->count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  static long total() {
    long sum = 0;
    for (std::size_t index = 0; index < used_; ++index) sum += slots()[index].count;
    return sum;
  }

 private:
  struct alignas(128) Slot {
    std::atomic<long> count;
  };

  static std::array<Slot, 1024>& slots() {
    static std::array<Slot, 1024> all;
    return all;
  }

  static inline std::atomic<std::size_t> used_;
};

/// Millions of tasks a second, from the first submission until the last has run.
template <class Pool, class Work>
double throughput(int producers, int workers, long most_tasks, Work work) {
  constexpr long kBetweenLooks = 1000;
  Pool pool(workers);
  double rate = 0;
  for (const long tasks : {most_tasks / 10, most_tasks}) {  // The first is to warm up.
    std::atomic<long> expected = Count::total();
    const long before = expected;
    const auto start = Clock::now();
    std::vector<std::jthread> threads(producers);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (long sent = 0; sent < tasks / producers && seconds_since(start) < 0.5;
             sent += kBetweenLooks) {
          for (long count = 0; count < kBetweenLooks; ++count) {
            pool.execute([work] {
              work();
              Count::add_one();
            });
          }
          expected += kBetweenLooks;
        }
      });
    }
    threads.clear();
    while (Count::total() < expected) std::this_thread::sleep_for(100us);
    rate = static_cast<double>(expected - before) / seconds_since(start) / 1e6;
    require(Count::total() == expected);
  }
  return rate;
}

/// Millions of tasks a second, for a `round` of `size` tasks that is repeated for a while.
template <class Round>
double repeatedly(long size, Round round) {
  round();
  long rounds = 0;
  const auto start = Clock::now();
  for (; seconds_since(start) < 0.2; ++rounds) round();
  return static_cast<double>(rounds * size) / seconds_since(start) / 1e6;
}

/// A hundred tasks, then sleeping until the last of them says that they are done.
template <class Pool>
double bursts() {
  constexpr int kSize = 100;
  Pool pool(2);
  return repeatedly(kSize, [&pool] {
    std::atomic<int> left = kSize;
    const auto done = std::make_shared<std::promise<void>>();
    std::future<void> all_done = done->get_future();
    for (int count = 0; count < kSize; ++count) {
      pool.execute([&left, &done] {
        if (--left == 0) std::shared_ptr(done)->set_value();
      });
    }
    all_done.wait();
  });
}

template <class Pool>
double futures(int at_once) {
  Pool pool(2);
  const auto submit = [&pool](int number) { return pool.submit([number] { return number; }); };
  std::vector<decltype(submit(0))> results;
  return repeatedly(at_once, [&] {
    for (int number = 0; number < at_once; ++number) results.push_back(submit(number));
    for (int number = 0; number < at_once; ++number)
      require(std::move(results[number]).get() == number);
    results.clear();
  });
}

/// Microseconds from a submission to the task's start, after a millisecond of rest.
template <class Pool>
void wake_ups() {
  constexpr std::size_t kSamples = 3000;
  std::vector<std::atomic<double>> delays(kSamples);
  Pool pool(2);
  for (std::atomic<double>& delay : delays) {
    pool.execute([&delay, sent = Clock::now()] { delay = seconds_since(sent) * 1e6; });
    while (delay == 0) std::this_thread::sleep_for(100us);
    std::this_thread::sleep_for(1ms);
  }
  std::vector<double> sorted(delays.begin(), delays.end());
  std::ranges::sort(sorted);
  std::printf("wake-up p50\t%f\nwake-up p99\t%f\n", sorted[kSamples / 2],
              sorted[kSamples * 99 / 100]);

  std::this_thread::sleep_for(50ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  std::printf("idle CPU\t%f\n",
              static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / 0.2 * 100);
}

/// For a pool that has no futures of its own.
template <class Pool, class Function>
std::future<int> submit_with_promise(Pool& pool, Function function) {
  auto promise = std::make_shared<std::promise<int>>();
  std::future<int> future = promise->get_future();
  pool.execute([promise = std::move(promise), function] { promise->set_value(function()); });
  return future;
}

template <class Pool>
int run_workloads() try {
  for (const auto& [producers, workers] : {std::pair{1, 1}, {1, 2}, {2, 2}, {4, 8}, {1, 64}}) {
    std::printf("empty %d, %d\t%f\n", producers, workers,
                throughput<Pool>(producers, workers, 4'000'000, [] {}));
  }
  std::printf("1 us\t%f\n", throughput<Pool>(1, 2, 400'000, [] { spin_for(1us); }));
  std::printf("20 us\t%f\n", throughput<Pool>(1, 2, 30'000, [] { spin_for(20us); }));
  std::printf("bursts\t%f\n", bursts<Pool>());
  std::printf("futures, 1000\t%f\n", futures<Pool>(1000));
  std::printf("futures, 1\t%f\n", futures<Pool>(1));
  wake_ups<Pool>();
  return EXIT_SUCCESS;
} catch (...) {
  return EXIT_FAILURE;
}

}  // namespace poold::bench
