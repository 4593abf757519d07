#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <unordered_map>

namespace poold {

/// For as long as anyone has a job's hold, retention spares the job.
struct Hold {
  std::atomic<bool> output_was_read = false;  ///< By someone, as far as it ever can be.
};

/// The holds that exist. For the writer's thread; any thread may let go of one.
class Holds {
 public:
  std::shared_ptr<Hold> on(std::uint64_t id) {
    if (holds_.size() >= sweep_at_) {
      std::erase_if(holds_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * holds_.size() + kFewestBetweenSweeps;
    }
    std::weak_ptr<Hold>& known = holds_[id];
    std::shared_ptr<Hold> hold = known.lock();
    if (!hold) known = hold = std::make_shared<Hold>();
    return hold;
  }

  [[nodiscard]] bool contains(std::uint64_t id) const {
    const auto found = holds_.find(id);
    return found != holds_.end() && !found->second.expired();
  }

  /// In order.
  [[nodiscard]] std::set<std::uint64_t> ids() const {
    std::set<std::uint64_t> held;
    for (const auto& [id, hold] : holds_) {
      if (!hold.expired()) held.insert(id);
    }
    return held;
  }

 private:
  static constexpr std::size_t kFewestBetweenSweeps = 64;

  std::unordered_map<std::uint64_t, std::weak_ptr<Hold>> holds_;
  std::size_t sweep_at_ = 0;
};

}  // namespace poold
