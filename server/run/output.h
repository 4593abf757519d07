#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "base/limits.h"
#include "base/result.h"
#include "poold/mutex.h"

namespace poold {

/// Indexes arrays that have one element for stdout and one for stderr.
enum Stream : std::uint8_t { kStdout, kStderr };
inline constexpr std::array kStreams{kStdout, kStderr};

/// What one attempt of a job has written. One thread writes, any may read, and I/O errors throw
/// Failure.
///
/// A small stream stays in memory, and is stored with the job's outcome: two files would add 15% to
/// the cost of a short job. A larger one goes to a file.
class Output {
 public:
  static constexpr std::size_t kSmallBytes = 32 * kKiB;

  /// Gives exactly these bytes of a stream whose file is not on this machine, unless it has
  /// expired.
  using Archive =
      std::function<std::optional<std::string>(Stream, std::uint64_t offset, std::size_t count)>;

  /// Its files are `stem` with `.stdout` and `.stderr` appended. A stream whose `small` data is not
  /// all of it is in its file, or else in the archive.
  explicit Output(std::filesystem::path stem, std::array<std::uint64_t, 2> sizes = {},
                  std::array<std::string, 2> small = {}, Archive archive = nullptr);

  /// What an attempt that was cut short left in its files.
  static std::array<std::uint64_t, 2> sizes_on_disk(const std::filesystem::path& stem);

  static void remove_files(const std::filesystem::path& stem);

  // For the writer.

  void append(Stream stream, std::string_view data);
  /// Instead of append(), for an attempt on another machine: the archive now has this much.
  void grow_to(std::array<std::uint64_t, 2> sizes);
  /// From now on keeps small streams in files too, so that a crash does not lose them.
  void keep_on_disk();
  /// Ends the writing, and makes the large streams durable.
  void seal();
  /// Once the writing thread has handed it over.
  [[nodiscard]] bool is_sealed() const { return sealed_; }
  /// Once the small streams are in the store, removes the files that keep_on_disk() made for them.
  void remove_copies();

  // For readers.

  [[nodiscard]] const std::filesystem::path& stem() const { return stem_; }
  [[nodiscard]] std::uint64_t size(Stream stream) const;
  /// The whole stream if it is small, else nothing.
  [[nodiscard]] std::string small_data(Stream stream) const;
  /// Up to `limit` bytes. Empty at the end of what has been written.
  [[nodiscard]] std::string read(Stream stream, std::uint64_t offset, std::size_t limit) const;
  /// Calls `wake` once, if it still exists, when either stream has grown past its offset.
  void when_longer_than(std::array<std::uint64_t, 2> offsets,
                        const std::shared_ptr<std::function<void()>>& wake);

 private:
  struct Content {
    std::uint64_t size = 0;
    std::string small;  // All of it, or empty.
  };

  void write_to_file(Stream stream, std::string_view data);
  void wake_followers();

  const std::filesystem::path stem_;
  const Archive archive_;

  // The writer's alone.
  std::array<FileDescriptor, 2> files_;
  std::array<bool, 2> has_file_{};
  bool on_disk_ = false;
  bool sealed_ = false;

  mutable Mutex mutex_;
  std::array<Content, 2> contents_ POOLD_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<std::function<void()>>> followers_ POOLD_GUARDED_BY(mutex_);
};

}  // namespace poold
