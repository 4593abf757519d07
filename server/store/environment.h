#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace poold {

/// A job's variables. The jobs of a batch all have the same few kilobytes of them, so equal
/// environments are one object in memory and one row in the store.
class Environment {
 public:
  using Variable = std::pair<std::string_view, std::string_view>;

  /// NAME=VALUE and a NUL for each name, in order of name. Of two with one name, the later counts.
  static std::string join(const std::vector<Variable>& variables);

  /// The one environment with this block, which join() made. Null if it is empty. Thread-safe.
  static std::shared_ptr<const Environment> intern(std::string block);

  explicit Environment(std::string block);

  [[nodiscard]] const std::string& block() const { return block_; }
  /// Its name in the store: the block's SHA-256.
  [[nodiscard]] const std::string& digest() const { return digest_; }
  [[nodiscard]] std::vector<Variable> variables() const;

 private:
  std::string block_;
  std::string digest_;
};

}  // namespace poold
