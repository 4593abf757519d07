#include "server/run/reply.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "base/limits.h"

namespace poold {
namespace {

constexpr std::size_t kLongestHeader = 64;

HandlerReply mishap(std::string why) { return {.data = std::move(why)}; }

HandlerReply garbled() {
  return mishap(
      "its handler sent a garbled reply, which did not start with 'ID ok LENGTH' or "
      "'ID error LENGTH' and a newline");
}

// These take what they find off the front of `text`.

bool take_number(std::string_view& text, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

}  // namespace

std::optional<HandlerReply> ReplyReader::take(std::string_view bytes) {
  if (!length_) {
    const std::size_t newline = bytes.find('\n');
    const std::string_view part = bytes.substr(0, newline);
    if (header_.size() + part.size() > kLongestHeader) return garbled();
    header_ += part;
    if (newline == std::string_view::npos) return {};
    if (std::optional<HandlerReply> bad = read_header()) return bad;
    bytes.remove_prefix(newline + 1);
  }
  // Most likely it counted characters, and to go by its length would cut the result short.
  if (reply_.data.size() + bytes.size() > *length_) {
    return mishap(fmt::format(
        "its handler sent a garbled reply, with more than the {} bytes that it announced",
        *length_));
  }
  reply_.data += bytes;
  if (reply_.data.size() < *length_) return {};
  return std::move(reply_);
}

std::optional<HandlerReply> ReplyReader::read_header() {
  std::string_view text = header_;
  std::uint64_t id = 0;
  std::uint64_t length = 0;
  if (!take_number(text, id)) return garbled();
  const bool is_result = take_word(text, " ok ");
  if (!(is_result || take_word(text, " error ")) || !take_number(text, length) || !text.empty()) {
    return garbled();
  }
  if (id != job_id_) {
    return mishap(fmt::format("its handler replied with the wrong id: {} for {}", id, job_id_));
  }
  if (length > limits::kDataBytes) return oversized_reply(length, limits::kDataBytes);
  reply_.kind = is_result ? HandlerReply::Kind::kResult : HandlerReply::Kind::kError;
  reply_.data.reserve(length);
  length_ = length;
  return {};
}

HandlerReply oversized_reply(std::uint64_t length, std::uint64_t limit) {
  return mishap(fmt::format("its handler's reply is oversized: {} bytes, and the limit is {}",
                            length, limit));
}

}  // namespace poold
