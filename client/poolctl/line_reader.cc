#include "client/poolctl/line_reader.h"

#include <sys/eventfd.h>

#include <array>
#include <utility>

#include "base/limits.h"
#include "base/poll.h"
#include "base/text.h"
#include "base/units.h"

namespace poold::ctl {

LineReader::LineReader(const InputFile& file, char separator, std::size_t longest_line)
    : file_(file),
      separator_(separator),
      longest_line_(longest_line),
      stopped_(eventfd(0, EFD_CLOEXEC)) {}

std::optional<std::string> LineReader::next() {
  while (true) {
    const std::size_t end = buffer_.find(separator_, searched_);
    const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
    if (end == std::string::npos && line.size() <= longest_line_) {
      searched_ = buffer_.size();
      return {};
    }
    ++line_number_;
    const std::string_view text = cleaned(line);
    if (line.size() > longest_line_) {
      throw Failure(
          make_error(v1::ERROR_REASON_LIMIT_EXCEEDED,
                     "the line is longer than the limit of " + format_size(longest_line_)));
    }
    searched_ = start_ = end + 1;
    if (!text.empty()) return std::string(text);
  }
}

std::string_view LineReader::cleaned(std::string_view line) const {
  if (separator_ != '\n') return line;
  if (line_number_ == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
    throw Failure(invalid_argument("the input is UTF-16; save it as UTF-8"));
  }
  if (line.find('\0') != std::string_view::npos) {
    throw Failure(invalid_argument("the line contains a NUL; for NUL-separated input, add -0"));
  }
  // Files that were joined may each have begun with a byte-order mark.
  line = without_byte_order_mark(line);
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find('\r') != std::string_view::npos) {
    throw Failure(invalid_argument(
        "the line contains a carriage return; end lines with LF or CRLF, or use -0"));
  }
  return line.find_first_not_of(" \t") == std::string_view::npos ? std::string_view() : line;
}

bool LineReader::read_more(const std::stop_token& stop) {
  if (ended_) return false;
  buffer_.erase(0, start_);
  searched_ -= std::exchange(start_, 0);

  const std::stop_callback wake(stop, [this] { eventfd_write(stopped_.get(), 1); });
  std::array events{readable(file_.descriptor()), readable(stopped_.get())};
  while (events[0].revents == 0 && events[1].revents == 0) poll_until(events);
  if (stop.stop_requested()) return false;

  std::array<char, 64 * kKiB> block{};
  const ssize_t count = read(file_.descriptor(), block.data(), block.size());
  if (count > 0) {
    buffer_.append(block.data(), static_cast<std::size_t>(count));
  } else if (count == 0) {
    ended_ = true;
    buffer_ += separator_;
  } else if (errno != EINTR && errno != EAGAIN) {
    ++line_number_;
    throw Failure(invalid_argument(system_failure("cannot read it", errno).message()));
  }
  return true;
}

}  // namespace poold::ctl
