#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"

// What the daemon, the launcher and the shims say to each other, over Unix sockets.
//
//   daemon -> launcher   one byte and a socket: fork a shim that serves this socket
//   shim -> daemon       one byte, when it is ready
//   daemon -> shim       a Request to run, its strings, and the job's stdout, its stderr, and any
//                        stdin or handler's channel
//   daemon -> shim       perhaps a Request to stop, which an idle shim ignores
//   shim -> daemon       a Report, once the job has no process left
//
// A shim whose socket closes kills its job and exits.
namespace poold::shim {

/// Where the launcher finds its socket.
inline constexpr int kLauncherSocket = 3;

/// A timer that only the daemon sets. While it is readable, the shims kill their jobs.
inline constexpr int kDeadMansTimer = 4;

/// A lock that the launcher and the shims hold until no job is left, if the daemon gives them one.
inline constexpr int kLauncherLock = 5;

/// Where a resident handler finds its channel.
inline constexpr int kHandlerChannel = 3;

/// The period of a limit on processor time.
inline constexpr std::uint64_t kCpuPeriodMicroseconds = 100'000;

/// Zero is no limit.
struct Limits {
  std::uint64_t memory_bytes = 0;
  std::uint64_t cpu_microseconds = 0;  ///< In each period.
  std::uint64_t processes = 0;

  bool operator==(const Limits&) const = default;
};

struct Request {
  enum class Kind : std::uint32_t { kRun, kStop };

  Kind kind = Kind::kStop;
  std::uint32_t umask = 0;
  std::uint32_t uid = 0;
  std::int32_t third_descriptor = STDIN_FILENO;  ///< The number that it gets, if one is sent.
  std::int64_t kill_grace_ms = 0;
  Limits limits = {};
  /// NUL-terminated strings follow: the directory, the arguments, then the variables.
  std::uint32_t argument_count = 0;
  std::uint32_t string_bytes = 0;
};

struct Report {
  enum class Step : std::uint32_t { kNone, kCgroup, kFork, kAccount, kDirectory, kExec };
  enum class Shortfall : std::uint64_t { kNone, kMemory, kProcesses };

  Step failed_step = Step::kNone;
  std::int32_t status = 0;  ///< That step's errno, or else the wait status.
  std::int64_t cpu_microseconds = 0;
  std::int64_t peak_kibibytes = 0;
  Shortfall shortfall = Shortfall::kNone;  ///< What a job that failed had run out of.
};

/// Sends all of `bytes`, and copies of up to three descriptors. False, with errno, on failure.
bool send_bytes(int socket, std::span<const std::byte> bytes,
                std::span<const int> descriptors = {});

/// Fills `bytes`. False if the other end has closed.
bool receive_bytes(int socket, std::span<std::byte> bytes,
                   std::vector<FileDescriptor>* descriptors = nullptr);

template <class Message>
bool send(int socket, const Message& message, std::span<const int> descriptors = {}) {
  return send_bytes(socket, std::as_bytes(std::span(&message, 1)), descriptors);
}

template <class Message>
bool receive(int socket, Message& message, std::vector<FileDescriptor>* descriptors = nullptr) {
  return receive_bytes(socket, std::as_writable_bytes(std::span(&message, 1)), descriptors);
}

}  // namespace poold::shim
