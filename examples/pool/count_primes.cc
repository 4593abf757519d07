// Counts the primes below a million, a range on each worker.

#include <poold/thread_pool_executor.h>

#include <iostream>
#include <vector>

namespace {

bool is_prime(int number) {
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

int count_primes(int from, int to, const std::stop_token& stop) {
  int count = 0;
  for (int number = from; number < to && !stop.stop_requested(); ++number) {
    count += is_prime(number) ? 1 : 0;
  }
  return count;
}

}  // namespace

int main() {
  constexpr int kRange = 10'000;
  // When the queue is full, this thread counts a range itself instead of running ahead.
  poold::ThreadPoolExecutor pool({.core_size = 2, .max_size = 4, .queue_capacity = 16},
                                 {.on_rejection = poold::rejection::caller_runs});

  std::vector<poold::Future<int>> counts;
  for (int from = 0; from < 1'000'000; from += kRange) {
    counts.push_back(pool.submit(
        [from](const std::stop_token& stop) { return count_primes(from, from + kRange, stop); }));
  }

  int total = 0;
  for (const poold::Future<int>& count : counts) total += count.get();
  std::cout << total << '\n';
}
