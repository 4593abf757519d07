#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <vector>

#include "poold/future.h"
#include "poold/mutex.h"

// What ThreadPoolExecutor::invoke_all() and invoke_any() are made of.
namespace poold {

/// No task of an invoke_any() succeeded in time.
class TimeoutError : public std::runtime_error {
 public:
  TimeoutError() : runtime_error("no task succeeded before the deadline") {}
};

namespace detail {

template <class Functions>
using ResultOfEach = ResultOf<std::ranges::range_value_t<Functions>>;

/// Cancels the futures that are not done when it goes, however that comes about.
template <class T>
struct FutureGroup {
  FutureGroup() = default;
  FutureGroup(const FutureGroup&) = delete;
  FutureGroup& operator=(const FutureGroup&) = delete;
  ~FutureGroup() { cancel(); }

  // The last first, or a worker freed by one cancellation would start the next in line.
  void cancel() const {
    for (auto future = futures.rbegin(); future != futures.rend(); ++future) future->cancel();
  }

  std::vector<Future<T>> futures;
};

/// The positions of futures, in the order in which they were done.
class Arrivals {
 public:
  void add(std::size_t position);
  /// Nothing at the deadline.
  std::optional<std::size_t> take(Deadline deadline);

 private:
  Mutex mutex_;
  std::condition_variable added_;
  std::deque<std::size_t> positions_ POOLD_GUARDED_BY(mutex_);
};

template <class Pool, class Functions>
auto invoke_all(Pool& pool, Functions& functions, Deadline deadline) {
  FutureGroup<ResultOfEach<Functions>> group;
  for (auto&& function : functions) {
    auto packaged = package(std::move(function));
    const bool in_time = deadline == kNever || Deadline::clock::now() < deadline;
    group.futures.push_back(in_time ? pool.submit(std::move(packaged)) : packaged.future);
  }
  for (const auto& future : group.futures) {
    if (!future.wait_until(deadline)) break;
  }
  group.cancel();
  return std::move(group.futures);
}

template <class Pool, class Functions>
ResultOfEach<Functions> invoke_any(Pool& pool, Functions& functions, Deadline deadline) {
  FutureGroup<ResultOfEach<Functions>> group;
  const auto arrivals = std::make_shared<Arrivals>();
  auto next = std::ranges::begin(functions);
  if (next == std::ranges::end(functions)) throw std::invalid_argument("there are no tasks");

  for (std::size_t failures = 0;;) {
    // A task is submitted only while none has succeeded.
    const bool has_more = next != std::ranges::end(functions);
    if (const auto position = arrivals->take(has_more ? Deadline() : deadline)) {
      auto& future = group.futures[*position];
      const bool was_last = ++failures == group.futures.size() && !has_more;
      if (future.status() == FutureStatus::kSucceeded || was_last) return std::move(future).get();
    } else if (has_more && Deadline::clock::now() < deadline) {
      const auto report = [arrivals, own = group.futures.size()] { arrivals->add(own); };
      group.futures.push_back(pool.submit(package(std::move(*next), 0, report)));
      ++next;
    } else {
      throw TimeoutError();
    }
  }
}

}  // namespace detail
}  // namespace poold
