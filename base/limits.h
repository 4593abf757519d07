#pragma once

#include <cstddef>
#include <string_view>

namespace poold {

inline constexpr std::string_view kDefaultPool = "default";
inline constexpr std::string_view kEchoHandler = "echo";

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

/// The limits of the API. docs/api.md lists them.
namespace limits {

/// For a stdin, a payload or a result.
inline constexpr std::size_t kDataBytes = 16 * kMiB;
/// A larger result is left out of replies.
inline constexpr std::size_t kResultInReplyBytes = kMiB;
/// The kernel's, for one argument or variable and for all together, terminators included.
inline constexpr std::size_t kArgumentBytes = 128 * kKiB;
inline constexpr std::size_t kCommandBytes = 2 * kMiB;
inline constexpr std::size_t kPathBytes = 4095;
inline constexpr std::size_t kKeyBytes = 256;
inline constexpr std::size_t kLabels = 32;
inline constexpr std::size_t kLabelNameBytes = 64;
inline constexpr std::size_t kLabelValueBytes = 256;
inline constexpr std::size_t kDependencies = 1000;
inline constexpr std::size_t kAttempts = 100;
inline constexpr std::size_t kPoolNameBytes = 64;
inline constexpr std::size_t kPoolSize = 4096;
inline constexpr std::size_t kJobsPerRequest = 10'000;
/// Of one unfinished job on one stream, by its id or its key.
inline constexpr std::size_t kRepeats = 100;
inline constexpr std::size_t kJobsPerPage = 1000;
inline constexpr std::size_t kRequestBytes = 32 * kMiB;
/// Open at once, for one account or one remote address.
inline constexpr std::size_t kConnections = 2048;
/// For all remote addresses together.
inline constexpr std::size_t kRemoteConnections = 16'384;
inline constexpr std::size_t kTokens = 10'000;
/// Open at once, for one caller.
inline constexpr std::size_t kCalls = 16'384;
inline constexpr std::size_t kStreams = 4096;
/// Held for all the submissions that wait for room.
inline constexpr std::size_t kWaitingBytes = 256 * kMiB;
/// Output is not written to a disk that has less than this free.
inline constexpr std::size_t kFreeDiskBytes = 8 * kMiB;
/// A message stops growing here. With its last item, it stays within gRPC's default of 4 MiB.
inline constexpr std::size_t kMessageBytes = 512 * kKiB;

}  // namespace limits
}  // namespace poold
