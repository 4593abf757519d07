// All that a resident handler in C++ needs. Copy this file beside yours.

#pragma once

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <exception>
#include <string>
#include <string_view>

namespace poold_handler {

inline constexpr int kChannel = 3;

/// False at the end of the input.
inline bool read_more(std::string& input) {
  static std::array<char, 65'536> buffer;
  // Blocked in read, it would also be woken each time the daemon reads a reply.
  pollfd readable{.fd = kChannel, .events = POLLIN, .revents = 0};
  poll(&readable, 1, -1);
  const ssize_t count = read(kChannel, buffer.data(), buffer.size());
  if (count > 0) input.append(buffer.data(), count);
  return count > 0 || (count < 0 && errno == EINTR);
}

inline void send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(kChannel, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

/// Calls `handle` with each payload, for its result. What it throws fails that job, and no other.
template <class Handle>
void serve(Handle handle) {
  send("ready\n");
  for (std::string input;; input.clear()) {
    while (input.find('\n') == std::string::npos) {
      if (!read_more(input)) return;
    }
    const std::size_t space = input.find(' ');
    const std::size_t start = input.find('\n') + 1;
    for (const std::size_t end = start + std::stoul(input.substr(space, start - space));
         input.size() < end;) {
      if (!read_more(input)) return;
    }
    const auto reply = [&](const char* word, const std::string& data) {
      send(input.substr(0, space) + word + std::to_string(data.size()) + '\n' + data);
    };
    try {
      reply(" ok ", handle(std::string_view(input).substr(start)));
    } catch (const std::exception& error) {
      reply(" error ", error.what());
    }
  }
}

}  // namespace poold_handler
