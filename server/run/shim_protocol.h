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
//   daemon -> shim       a Request to run, its strings, and the job's stdout, stderr and any stdin
//   daemon -> shim       perhaps a Request to stop, which an idle shim ignores
//   shim -> daemon       a Report, once the job has no process left
//
// A shim whose socket closes kills its job and exits.
namespace poold::shim {

/// Where the launcher finds its socket.
inline constexpr int kLauncherSocket = 3;

struct Request {
  enum class Kind : std::uint32_t { kRun, kStop };

  Kind kind = Kind::kStop;
  std::uint32_t umask = 0;
  std::int64_t kill_grace_ms = 0;
  /// NUL-terminated strings follow: the directory, the arguments, then the variables.
  std::uint32_t argument_count = 0;
  std::uint32_t string_bytes = 0;
};

struct Report {
  enum class Step : std::uint32_t { kNone, kFork, kDirectory, kExec };

  Step failed_step = Step::kNone;
  std::int32_t status = 0;  ///< That step's errno, or else the wait status.
  std::int64_t cpu_microseconds = 0;
  std::int64_t peak_kibibytes = 0;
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
