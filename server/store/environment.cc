#include "server/store/environment.h"

#include <map>
#include <unordered_map>

#include "base/digest.h"
#include "poold/mutex.h"

namespace poold {
namespace {

class Interned {
 public:
  std::shared_ptr<const Environment> find_or_add(std::string block) {
    const MutexLock lock(mutex_);
    if (const auto known = by_block_.find(block); known != by_block_.end()) return known->second;
    if (by_block_.size() >= sweep_at_) {
      // Only this table can hand out a new reference, so one that it alone holds is unused.
      std::erase_if(by_block_, [](const auto& entry) { return entry.second.use_count() == 1; });
      sweep_at_ = 2 * by_block_.size() + 1;
    }
    auto added = std::make_shared<const Environment>(std::move(block));
    by_block_.emplace(added->block(), added);
    return added;
  }

 private:
  Mutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<const Environment>> by_block_
      POOLD_GUARDED_BY(mutex_);
  std::size_t sweep_at_ POOLD_GUARDED_BY(mutex_) = 1;
};

}  // namespace

std::string Environment::join(const std::vector<Variable>& variables) {
  std::map<std::string_view, std::string_view> latest;
  for (const auto& [name, value] : variables) latest.insert_or_assign(latest.end(), name, value);
  std::string block;
  for (const auto& [name, value] : latest)
    block.append(name).append("=").append(value).push_back('\0');
  return block;
}

std::shared_ptr<const Environment> Environment::intern(std::string block) {
  static Interned interned;
  return block.empty() ? nullptr : interned.find_or_add(std::move(block));
}

Environment::Environment(std::string block) : block_(std::move(block)), digest_(sha256(block_)) {}

std::vector<Environment::Variable> Environment::variables() const {
  std::vector<Variable> variables;
  for (std::string_view rest = block_; !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find('\0'));
    const std::size_t equals = entry.find('=');
    variables.emplace_back(entry.substr(0, equals), entry.substr(equals + 1));
    rest.remove_prefix(entry.size() + 1);
  }
  return variables;
}

}  // namespace poold
