#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

// These throw Failure, naming the file.
namespace poold {

/// Opens with O_CLOEXEC. A file that this creates is its owner's alone. Waits out a shortage of
/// descriptors for half a minute.
FileDescriptor open_file(const std::filesystem::path& path, int flags);

/// Reads to the end. More than `limit` bytes is an error.
std::string read_all(int descriptor, std::size_t limit, std::string_view name);

/// Likewise for a whole file.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

void write_all(int descriptor, std::string_view data, std::string_view name);

/// The end to read, and the end to write.
[[nodiscard]] std::pair<FileDescriptor, FileDescriptor> make_pipe();

/// Opens /dev/null as stdin, stdout or stderr where one is closed, or else the next file or socket
/// would take its number.
void fill_standard_descriptors();

/// Creates the directory and its parents, if they are missing.
void make_directories(const std::filesystem::path& path);

/// What is left on the file system of an open file. If that cannot be told, plenty.
[[nodiscard]] std::uint64_t free_bytes(int descriptor);

/// Makes a directory's entries durable.
void sync_directory(const std::filesystem::path& path);

}  // namespace poold
