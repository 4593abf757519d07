#pragma once

#include <gmock/gmock.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "poold/thread_pool_executor.h"
#include "tests/support/eventually.h"

namespace poold {

using namespace std::chrono_literals;

/// A pool, and tasks named by a letter that note their start and can wait to be let go.
class PoolTest : public testing::Test {
 protected:
  ~PoolTest() override { finish(); }

  /// Unless `extensions` has a factory, threads are counted, and can be made to fail.
  ThreadPoolExecutor& make(const Settings& settings, Extensions extensions = {}) {
    if (!extensions.thread_factory) {
      extensions.thread_factory = [this](std::function<void()> body) {
        if (threads_fail_) throw std::system_error(EAGAIN, std::generic_category());
        ++threads_started_;
        return std::thread(std::move(body));
      };
    }
    return pool_.emplace(settings, std::move(extensions));
  }

  /// Lets every task go, and destroys the pool.
  void finish() {
    release('*');
    pool_.reset();
  }

  void note(char name) {
    const std::lock_guard lock(mutex_);
    log_ += name;
  }
  auto noting(char name) {
    return [this, name] { note(name); };
  }

  void block(char name) {
    std::unique_lock lock(mutex_);
    log_ += name;
    changed_.wait(lock, [&] { return released_.contains(name) || released_.contains('*'); });
  }
  auto blocked(char name) {
    return [this, name] { block(name); };
  }

  /// Executes a blocked task for each letter, and waits for each to start.
  void occupy(std::string_view names) {
    for (const char name : names) {
      pool_->execute(blocked(name));
      await_start(name);
    }
  }

  void release(char name) {
    const std::lock_guard lock(mutex_);
    released_.insert(name);
    changed_.notify_all();
  }

  std::string log() {
    const std::lock_guard lock(mutex_);
    return log_;
  }

  void await_start(char name) {
    ASSERT_TRUE(eventually([&] { return log().find(name) != std::string::npos; })) << name;
  }

  template <class Count>
  void await(Count Statistics::* count, std::type_identity_t<Count> expected) {
    ASSERT_TRUE(eventually([&] { return stats().*count == expected; }));
  }

  Statistics stats() { return pool_->statistics(); }

  std::atomic<bool> threads_fail_ = false;
  std::atomic<int> threads_started_ = 0;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string log_;
  std::set<char> released_;
  std::optional<ThreadPoolExecutor> pool_;
};

}  // namespace poold
