#include "server/rpc/inbox.h"

#include <atomic>
#include <utility>

#include "poold/mutex.h"

namespace poold::rpc {
namespace {

constexpr std::chrono::milliseconds kLongestDelay{10};
// The share of its unfinished jobs that a client may hear of late.
constexpr std::size_t kDelayedOneIn = 16;

}  // namespace

// Rings for the first notice, and again for the first that must not wait.
class Inbox::Box {
 public:
  explicit Box(std::function<void(bool urgent)> ring) : ring_(std::move(ring)) {}

  void put(Notice&& notice) {
    const MutexLock lock(mutex_);
    const bool urgent = notice.kind == Notice::Kind::kVerdict || notices_.size() >= may_gather_;
    notices_.push_back(std::move(notice));
    if (urgent ? !std::exchange(rang_urgently_, true) : notices_.size() == 1) ring_(urgent);
  }

  std::deque<Notice> take() {
    const MutexLock lock(mutex_);
    rang_urgently_ = false;
    return std::exchange(notices_, {});
  }

  void let_gather(std::size_t count) { may_gather_ = count; }

 private:
  const std::function<void(bool)> ring_;
  std::atomic<std::size_t> may_gather_ = 0;
  Mutex mutex_;
  std::deque<Notice> notices_ POOLD_GUARDED_BY(mutex_);
  bool rang_urgently_ POOLD_GUARDED_BY(mutex_) = false;
};

Inbox::Inbox(Call& call, std::function<std::size_t(std::deque<Notice>)> handler)
    : handler_(std::move(handler)),
      timer_(call),
      box_(std::make_shared<Box>(call.on_loop<bool>([this](bool urgent) {
        if (urgent) {
          empty();
        } else if (!timer_.pending()) {
          timer_.start(kLongestDelay, [this] { empty(); });
        }
      }))) {}

std::function<void(Notice&&)> Inbox::slot() const {
  return [box = box_](Notice&& notice) { box->put(std::move(notice)); };
}

void Inbox::empty() { box_->let_gather(handler_(box_->take()) / kDelayedOneIn); }

}  // namespace poold::rpc
