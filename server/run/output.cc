#include "server/run/output.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/result.h"
#include "base/text.h"

namespace poold {
namespace {

constexpr std::string_view kName = "the job's output file";
constexpr std::uint64_t kWriteBackBytes = 4 * kMiB;

std::filesystem::path file_of(std::filesystem::path stem, Stream stream) {
  return stem += stream == kStdout ? ".stdout" : ".stderr";
}

}  // namespace

Output::Output(std::filesystem::path stem, std::array<std::uint64_t, 2> sizes,
               std::array<std::string, 2> small, Archive archive)
    : stem_(std::move(stem)),
      archive_(std::move(archive)),
      contents_{{{sizes[kStdout], std::move(small[kStdout])},
                 {sizes[kStderr], std::move(small[kStderr])}}} {}

std::array<std::uint64_t, 2> Output::sizes_on_disk(const std::filesystem::path& stem) {
  std::array<std::uint64_t, 2> sizes{};
  for (const Stream stream : kStreams) {
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(file_of(stem, stream), missing);
    if (!missing) sizes[stream] = size;
  }
  return sizes;
}

void Output::remove_files(const std::filesystem::path& stem) {
  for (const Stream stream : kStreams) unlink(file_of(stem, stream).c_str());
}

void Output::append(Stream stream, std::string_view data) {
  const bool small = size(stream) + data.size() <= kSmallBytes;
  if (!small || on_disk_) write_to_file(stream, data);
  {
    const MutexLock lock(mutex_);
    Content& content = contents_[stream];
    content.size += data.size();
    if (small) {
      content.small += data;
    } else {
      content.small.clear();
    }
  }
  wake_followers();
}

void Output::grow_to(std::array<std::uint64_t, 2> sizes) {
  {
    const MutexLock lock(mutex_);
    for (const Stream stream : kStreams) contents_[stream].size = sizes[stream];
  }
  wake_followers();
}

void Output::wake_followers() {
  std::vector<std::weak_ptr<std::function<void()>>> followers;
  {
    const MutexLock lock(mutex_);
    followers.swap(followers_);
  }
  for (const auto& follower : followers) {
    if (const auto wake = follower.lock()) (*wake)();
  }
}

void Output::write_to_file(Stream stream, std::string_view data) {
  FileDescriptor& file = files_[stream];
  if (!file) {
    file = open_file(file_of(stem_, stream), O_WRONLY | O_CREAT | O_TRUNC);
    has_file_[stream] = true;
    write_all(file.get(), small_data(stream), kName);
  }
  if (free_bytes(file.get()) < limits::kFreeDiskBytes) {
    throw Failure(system_failure("cannot write to " + std::string(kName), ENOSPC));
  }
  write_all(file.get(), data, kName);
  // The disk can work while the job does, and seal() then has little to wait for.
  if (const std::uint64_t before = size(stream);
      before / kWriteBackBytes != (before + data.size()) / kWriteBackBytes) {
    sync_file_range(file.get(), static_cast<off_t>(before / kWriteBackBytes * kWriteBackBytes),
                    kWriteBackBytes, SYNC_FILE_RANGE_WRITE);
  }
}

void Output::keep_on_disk() {
  on_disk_ = true;
  for (const Stream stream : kStreams) {
    if (size(stream) > 0) write_to_file(stream, {});
  }
}

void Output::seal() {
  sealed_ = true;
  const std::array files = std::move(files_);
  for (const Stream stream : kStreams) {
    if (size(stream) <= kSmallBytes) continue;
    if (fdatasync(files[stream].get()) != 0) {
      throw Failure(system_failure("cannot sync " + std::string(kName), errno));
    }
    sync_directory(stem_.parent_path());
  }
}

void Output::remove_copies() {
  for (const Stream stream : kStreams) {
    if (has_file_[stream] && size(stream) <= kSmallBytes) unlink(file_of(stem_, stream).c_str());
  }
}

std::uint64_t Output::size(Stream stream) const {
  const MutexLock lock(mutex_);
  return contents_[stream].size;
}

std::string Output::small_data(Stream stream) const {
  const MutexLock lock(mutex_);
  return contents_[stream].small;
}

std::string Output::read(Stream stream, std::uint64_t offset, std::size_t limit) const {
  {
    const MutexLock lock(mutex_);
    const Content& content = contents_[stream];
    if (offset >= content.size) return {};
    if (!content.small.empty()) return content.small.substr(offset, limit);
    limit = std::min<std::uint64_t>(limit, content.size - offset);
  }
  const std::filesystem::path path = file_of(stem_, stream);
  Result<FileDescriptor> file = attempt([&path] { return open_file(path, O_RDONLY); });
  if (std::error_code unknown; !file && !exists(path, unknown)) {
    if (auto archived = archive_ ? archive_(stream, offset, limit) : std::nullopt)
      return std::move(*archived);
    throw Failure(make_error(
        v1::ERROR_REASON_JOB_EXPIRED,
        "the job's output has expired; the config file's [retention] says when it does"));
  }
  std::string data(limit, '\0');
  const ssize_t count = pread(file->get(), data.data(), limit, static_cast<off_t>(offset));
  if (count <= 0) {
    throw Failure(
        system_failure("cannot read " + printable(path.native()), count == 0 ? ENODATA : errno));
  }
  data.resize(static_cast<std::size_t>(count));
  return data;
}

void Output::when_longer_than(std::array<std::uint64_t, 2> offsets,
                              const std::shared_ptr<std::function<void()>>& wake) {
  {
    const MutexLock lock(mutex_);
    if (contents_[kStdout].size <= offsets[kStdout] &&
        contents_[kStderr].size <= offsets[kStderr]) {
      std::erase_if(followers_, [](const auto& follower) { return follower.expired(); });
      followers_.push_back(wake);
      return;
    }
  }
  (*wake)();
}

}  // namespace poold
