#include "server/run/output_cursor.h"

#include <algorithm>
#include <utility>

namespace poold {

OutputCursor::OutputCursor(std::shared_ptr<Output> output, const v1::ReadOutputRequest& request)
    : output_(std::move(output)), offsets_{request.stdout_offset(), request.stderr_offset()} {
  if (request.has_tail_lines()) tail_lines_ = request.tail_lines();
  // Or a reader that is slower than the job would follow it after all.
  if (!request.follow()) ends_ = {output_->size(kStdout), output_->size(kStderr)};
}

std::optional<v1::ReadOutputResponse> OutputCursor::next() {
  if (const auto lines = std::exchange(tail_lines_, {})) {
    for (const Stream stream : kStreams) offsets_[stream] = start_of_tail(stream, *lines);
    return piece_of(kStdout, {});
  }
  // The streams take turns, so that a flood on one does not hide the other.
  for (const Stream stream : {last_ == kStdout ? kStderr : kStdout, last_}) {
    std::uint64_t& offset = offsets_[stream];
    if (offset >= ends_[stream]) continue;
    std::string data =
        output_->read(stream, offset, std::min(limits::kMessageBytes, ends_[stream] - offset));
    if (data.empty()) continue;
    offset += data.size();
    last_ = stream;
    return piece_of(stream, std::move(data));
  }
  return {};
}

v1::ReadOutputResponse OutputCursor::piece_of(Stream stream, std::string data) const {
  v1::ReadOutputResponse piece;
  piece.set_stream(stream == kStdout ? v1::OUTPUT_STREAM_STDOUT : v1::OUTPUT_STREAM_STDERR);
  piece.set_data(std::move(data));
  piece.set_stdout_offset(offsets_[kStdout]);
  piece.set_stderr_offset(offsets_[kStderr]);
  return piece;
}

void OutputCursor::when_more(const std::shared_ptr<std::function<void()>>& wake) const {
  output_->when_longer_than(offsets_, wake);
}

std::uint64_t OutputCursor::start_of_tail(Stream stream, std::uint64_t lines) const {
  const std::uint64_t size = std::min(output_->size(stream), ends_[stream]);
  if (lines == 0 || size == 0) return size;
  // The last byte belongs to the last line, even if it is a newline.
  for (std::uint64_t end = size - 1; end > 0;) {
    const std::uint64_t start = end - std::min(end, limits::kMessageBytes);
    const std::string block = output_->read(stream, start, end - start);
    for (std::size_t index = block.size(); index > 0; --index) {
      if (block[index - 1] == '\n' && --lines == 0) return start + index;
    }
    end = start;
  }
  return 0;
}

}  // namespace poold
