#include "server/run/shim_protocol.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace poold::shim {
namespace {

constexpr std::size_t kMostDescriptors = 3;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

void attach(msghdr& message, ControlBuffer& control, std::span<const int> descriptors) {
  message.msg_control = control.bytes.data();
  message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  cmsghdr& header = *CMSG_FIRSTHDR(&message);
  header.cmsg_level = SOL_SOCKET;
  header.cmsg_type = SCM_RIGHTS;
  header.cmsg_len = CMSG_LEN(descriptors.size_bytes());
  std::memcpy(CMSG_DATA(&header), descriptors.data(), descriptors.size_bytes());
}

void collect(msghdr& message, std::vector<FileDescriptor>& descriptors) {
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header == nullptr) return;
  for (std::size_t offset = 0; CMSG_LEN(offset) < header->cmsg_len; offset += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header) + offset, sizeof number);
    descriptors.emplace_back(number);
  }
}

}  // namespace

bool send_bytes(int socket, std::span<const std::byte> bytes, std::span<const int> descriptors) {
  ControlBuffer control;
  while (!bytes.empty()) {
    iovec data{.iov_base = const_cast<std::byte*>(bytes.data()), .iov_len = bytes.size()};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    if (!descriptors.empty()) attach(message, control, descriptors);
    const ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    descriptors = {};
  }
  return true;
}

bool receive_bytes(int socket, std::span<std::byte> bytes,
                   std::vector<FileDescriptor>* descriptors) {
  ControlBuffer control;
  while (!bytes.empty()) {
    iovec data{.iov_base = bytes.data(), .iov_len = bytes.size()};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    if (descriptors != nullptr) {
      message.msg_control = control.bytes.data();
      message.msg_controllen = control.bytes.size();
    }
    const ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    if (descriptors != nullptr) collect(message, *descriptors);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace poold::shim
