#include "base/units.h"

#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/text.h"

namespace poold {
namespace {

using google::protobuf::util::TimeUtil;

constexpr std::chrono::seconds kCentury = std::chrono::years(100);

struct Unit {
  std::string_view name;
  double size;
};

constexpr auto kTimeUnits = std::to_array<Unit>({{"", 1e9},
                                                 {"us", 1e3},
                                                 {"ms", 1e6},
                                                 {"s", 1e9},
                                                 {"sec", 1e9},
                                                 {"m", 60e9},
                                                 {"min", 60e9},
                                                 {"h", 3600e9},
                                                 {"d", 86'400e9},
                                                 {"w", 604'800e9}});

constexpr auto kSizeUnits = std::to_array<Unit>({{"", 1},
                                                 {"b", 1},
                                                 {"k", 0x1p10},
                                                 {"kib", 0x1p10},
                                                 {"kb", 1e3},
                                                 {"m", 0x1p20},
                                                 {"mib", 0x1p20},
                                                 {"mb", 1e6},
                                                 {"g", 0x1p30},
                                                 {"gib", 0x1p30},
                                                 {"gb", 1e9},
                                                 {"t", 0x1p40},
                                                 {"tib", 0x1p40},
                                                 {"tb", 1e12}});

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

// The sum of terms such as `1h 30m`. A number may lack its unit only when it stands alone.
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  std::optional<double> total;
  for (skip_spaces(text); !text.empty(); skip_spaces(text)) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) return {};
    text.remove_prefix(end - text.data());
    skip_spaces(text);

    std::string name;
    for (; !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
         text.remove_prefix(1)) {
      name += static_cast<char>(std::tolower(text[0]));
    }
    const auto unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end() || (name.empty() && (total || !text.empty()))) return {};
    total = total.value_or(0) + number * unit->size;
  }
  return total;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const std::optional<double> nanoseconds = parse_quantity(text, kTimeUnits);
  if (!nanoseconds || *nanoseconds > static_cast<double>(Duration(kCentury).count())) {
    return invalid_argument(in_quotes(text) + " is not a duration such as 250ms, 90s or 1h30m");
  }
  return Duration(std::llround(*nanoseconds));
}

Result<std::uint64_t> parse_size(std::string_view text) {
  const std::optional<double> bytes = parse_quantity(text, kSizeUnits);
  if (!bytes || *bytes > 0x1p62) {
    return invalid_argument(in_quotes(text) + " is not a size such as 4096, 512M or 2GiB");
  }
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

Result<std::int32_t> parse_capacity(std::string_view text) {
  if (text == "unbounded") return kUnboundedCapacity;
  std::int32_t capacity = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), capacity);
  if (error != std::errc() || end != text.data() + text.size() || capacity < 0) {
    return invalid_argument(in_quotes(text) + " is not a number of jobs, or 'unbounded'");
  }
  return capacity;
}

std::string format_duration(Duration duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  if (seconds == 0) return "0s";
  if (seconds < 0.9995) return fmt::format("{:.3g}ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.3g}s", seconds);
  std::string text;
  std::int64_t left = std::llround(seconds);
  for (const auto& [name, size] : {std::pair{'d', 86'400}, {'h', 3600}, {'m', 60}, {'s', 1}}) {
    if (left >= size) text += fmt::format("{}{}", left / size, name);
    left %= size;
  }
  return text;
}

std::string format_size(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* const unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < 1024) return fmt::format("{:g}{}", std::round(amount * 10) / 10, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f}TiB", amount);
}

std::string format_capacity(std::int32_t capacity) {
  return capacity == kUnboundedCapacity ? "unbounded" : std::to_string(capacity);
}

Duration from_proto(const google::protobuf::Duration& duration) {
  return std::clamp(std::chrono::seconds(duration.seconds()), -kCentury, kCentury) +
         Duration(duration.nanos());
}

google::protobuf::Duration to_proto(Duration duration) {
  return TimeUtil::NanosecondsToDuration(duration.count());
}

Time from_proto(const google::protobuf::Timestamp& timestamp) {
  return Time(std::chrono::seconds(timestamp.seconds()) + Duration(timestamp.nanos()));
}

void set_time(google::protobuf::Timestamp& timestamp, Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  timestamp.set_seconds(second.time_since_epoch().count());
  timestamp.set_nanos(static_cast<std::int32_t>(Duration(time - second).count()));
}

google::protobuf::Timestamp timestamp_now() {
  google::protobuf::Timestamp now;
  set_time(now, Time::clock::now());
  return now;
}

Duration time_between(const google::protobuf::Timestamp& start,
                      const google::protobuf::Timestamp& end) {
  const Duration time =
      std::chrono::seconds(end.seconds() - start.seconds()) + Duration(end.nanos() - start.nanos());
  return std::max(Duration::zero(), time);  // The clock may have been set back.
}

}  // namespace poold
