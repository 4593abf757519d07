#include "server/rpc/loop.h"

#include <utility>

#include "poold/thread_factory.h"

namespace poold::rpc {

void Loop::start() {
  thread_ = named_threads("rpc")([this] {
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) static_cast<Operation*>(tag)->complete(ok);
  });
}

void Loop::post(Task step) {
  const MutexLock lock(mutex_);
  if (closed_) return;
  posted_.push_back(std::move(step));
  if (posted_.size() > 1) return;
  doorbell_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC),
                ringing_.then([this](bool) { run_posted(); }));
}

void Loop::run_posted() {
  std::vector<Task> steps;
  {
    const MutexLock lock(mutex_);
    steps.swap(posted_);
  }
  for (Task& step : steps) step();
}

void Loop::close() {
  if (!thread_.joinable()) return;
  post([this] {
    const MutexLock lock(mutex_);
    closed_ = true;
    queue_->Shutdown();
  });
  thread_.join();
}

}  // namespace poold::rpc
