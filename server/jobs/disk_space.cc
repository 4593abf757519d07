#include "server/jobs/disk_space.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "base/files.h"
#include "base/limits.h"
#include "base/units.h"

namespace poold {
namespace {

constexpr std::size_t kBallastBytes = 8 * kMiB;
constexpr std::size_t kReserveBytes = 2 * limits::kFreeDiskBytes;

}  // namespace

DiskSpace::DiskSpace(const std::filesystem::path& directory)
    : ballast_(open_file(directory / "ballast", O_RDWR | O_CREAT)),
      has_ballast_(lseek(ballast_.get(), 0, SEEK_END) == kBallastBytes) {}

std::size_t DiskSpace::needed() const { return kReserveBytes + (has_ballast_ ? 0 : kBallastBytes); }

void DiskSpace::look() {
  const bool low = free_bytes(ballast_.get()) < needed();
  if (!low && !has_ballast_) has_ballast_ = posix_fallocate(ballast_.get(), 0, kBallastBytes) == 0;
  if (low_.exchange(low) != low) {
    spdlog::warn(low ? "the disk is nearly full: no job is accepted or started"
                     : "the disk has room again");
  }
}

Result<> DiskSpace::check() {
  if (!std::exchange(has_looked_, true)) look();
  if (!low_) return {};
  Error error = make_error(
      v1::ERROR_REASON_DISK_FULL,
      "the daemon's disk has less than " + format_size(needed()) + " free, so it accepts no jobs");
  *error.mutable_retry_delay() = to_proto(std::chrono::seconds(5));
  return error;
}

bool DiskSpace::drop_ballast() {
  has_ballast_ = false;
  return lseek(ballast_.get(), 0, SEEK_END) > 0 && ftruncate(ballast_.get(), 0) == 0;
}

}  // namespace poold
