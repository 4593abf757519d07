#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/statvfs.h>

#include <array>
#include <cerrno>
#include <thread>
#include <tuple>

#include "base/limits.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"

namespace poold {
namespace {

[[noreturn]] void fail(std::string_view action, std::string_view name, int error_number = errno) {
  throw Failure(system_failure(fmt::format("cannot {} {}", action, printable(name)), error_number));
}

// An inherited descriptor may be non-blocking.
void await(int descriptor, short event) {
  pollfd wanted{.fd = descriptor, .events = event, .revents = 0};
  poll(&wanted, 1, -1);
}

}  // namespace

FileDescriptor open_file(const std::filesystem::path& path, int flags) {
  constexpr int kTries = 3000;
  for (int tries = 1;; ++tries) {
    FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (file) return file;
    if ((errno != EMFILE && errno != ENFILE) || tries == kTries) fail("open", path.native());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

std::string read_all(int descriptor, std::size_t limit, std::string_view name) {
  std::string content;
  std::array<char, 64 * kKiB> buffer{};
  while (content.size() <= limit) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count > 0) {
      content.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      await(descriptor, POLLIN);
    } else if (errno != EINTR) {
      fail("read", name);
    }
  }
  throw Failure(make_error(
      v1::ERROR_REASON_LIMIT_EXCEEDED,
      fmt::format("{} is larger than the limit of {}", printable(name), format_size(limit))));
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  return read_all(open_file(path, O_RDONLY).get(), limit, path.native());
}

void write_all(int descriptor, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t count = write(descriptor, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      await(descriptor, POLLOUT);
    } else if (errno != EINTR) {
      fail("write to", name);
    }
  }
}

std::pair<FileDescriptor, FileDescriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("create", "a pipe");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

void fill_standard_descriptors() {
  FileDescriptor null;
  while ((null = FileDescriptor(open("/dev/null", O_RDWR))) && null.get() <= STDERR_FILENO) {
    std::ignore = null.release();
  }
}

void make_directories(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("create the directory", path.native(), error.value());
}

std::uint64_t free_bytes(int descriptor) {
  struct statvfs disk{};
  const bool known = fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0;
  return known ? std::uint64_t{disk.f_bavail} * disk.f_frsize : UINT64_MAX;
}

void sync_directory(const std::filesystem::path& path) {
  if (fsync(open_file(path, O_RDONLY | O_DIRECTORY).get()) != 0) fail("sync", path.native());
}

}  // namespace poold
