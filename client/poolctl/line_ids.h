#pragma once

#include <cstdint>
#include <map>

namespace poold::ctl {

/// The job that each line of a file became. Both numbers mostly count up together, and a stretch in
/// which they do takes the room of one line.
class LineIds {
 public:
  void add(std::uint64_t line, std::uint64_t id) {
    if (!stretches_.empty()) {
      auto& [first_line, last] = *stretches_.rbegin();
      if (line == first_line + last.count && id == last.first_id + last.count) {
        ++last.count;
        return;
      }
    }
    stretches_.emplace(line, Stretch{.first_id = id, .count = 1});
  }

  /// 0 if it became none.
  [[nodiscard]] std::uint64_t id_of(std::uint64_t line) const {
    const auto after = stretches_.upper_bound(line);
    if (after == stretches_.begin()) return 0;
    const auto& [first_line, stretch] = *std::prev(after);
    return line - first_line < stretch.count ? stretch.first_id + (line - first_line) : 0;
  }

 private:
  struct Stretch {
    std::uint64_t first_id = 0;
    std::uint64_t count = 0;
  };

  std::map<std::uint64_t, Stretch> stretches_;
};

}  // namespace poold::ctl
