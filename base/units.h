#pragma once

#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace poold {

using Duration = std::chrono::nanoseconds;

/// Reads `90s`, `1h30m`, `1.5d` or `250ms`. A bare number is seconds.
Result<Duration> parse_duration(std::string_view text);
/// Reads `512M`, `2GiB` or `1.5 GB`. K, M, G and T count in 1024s, alone or with `iB`, and in
/// thousands with `B`. A bare number is bytes.
Result<std::uint64_t> parse_size(std::string_view text);
/// Reads a count or `unbounded`, as PoolSettings.queue_capacity holds them.
Result<std::int32_t> parse_capacity(std::string_view text);

[[nodiscard]] std::string format_duration(Duration duration);
[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_capacity(std::int32_t capacity);

inline constexpr std::int32_t kUnboundedCapacity = -1;

/// Anything beyond a century either way becomes a century.
[[nodiscard]] Duration from_proto(const google::protobuf::Duration& duration);
[[nodiscard]] google::protobuf::Duration to_proto(Duration duration);

using Time = std::chrono::system_clock::time_point;

/// Reads RFC 3339, in which the seconds and the zone may be left out, or a time of day, which is
/// the next after `now`. With no zone it is this process's, and must be a time that occurs there
/// once.
Result<Time> parse_time(std::string_view text, Time now = Time::clock::now());

[[nodiscard]] Time from_proto(const google::protobuf::Timestamp& timestamp);
void set_time(google::protobuf::Timestamp& timestamp, Time time);
[[nodiscard]] google::protobuf::Timestamp timestamp_now();
[[nodiscard]] Duration time_between(const google::protobuf::Timestamp& start,
                                    const google::protobuf::Timestamp& end);

}  // namespace poold
