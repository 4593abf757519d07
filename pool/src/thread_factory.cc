#include "poold/thread_factory.h"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <utility>

namespace poold {

ThreadFactory named_threads(std::string prefix) {
  constexpr std::size_t kLongestName = 15;
  auto started = std::make_shared<std::atomic<unsigned>>(0);
  return [prefix = std::move(prefix), started](std::function<void()> body) {
    const std::string suffix = "-" + std::to_string(++*started);
    std::string name = prefix.substr(0, kLongestName - suffix.size()) + suffix;
    return std::thread([name = std::move(name), body = std::move(body)] {
      pthread_setname_np(pthread_self(), name.c_str());
      body();
    });
  };
}

}  // namespace poold
