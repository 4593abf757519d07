#include "server/run/handler_log.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <array>
#include <span>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace poold {

HandlerLog::HandlerLog(std::string handler, FileDescriptor pipe)
    : handler_(std::move(handler)), pipe_(std::move(pipe)) {
  fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
}

HandlerLog::~HandlerLog() {
  constexpr int kReadsInAFullPipe = 16;
  for (int reads = 0; reads < kReadsInAFullPipe && relay(); ++reads) {
  }
  end_line();
}

bool HandlerLog::relay() {
  constexpr std::size_t kLongestLine = 4 * kKiB;
  std::array<char, 64 * kKiB> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
  if (count == 0) pipe_ = {};
  if (count <= 0) return false;
  for (const char byte : std::span(buffer).first(count)) {
    if (byte != '\n') line_ += byte;
    if (byte == '\n' || line_.size() == kLongestLine) end_line();
  }
  return true;
}

void HandlerLog::end_line() {
  if (!line_.empty()) spdlog::info("handler '{}': {}", handler_, printable(line_));
  line_.clear();
}

}  // namespace poold
