#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace poold {

/// What became of a call of a handler.
struct HandlerReply {
  enum class Kind {
    kResult,
    kError,   ///< The handler's own words.
    kMishap,  ///< The daemon's words for why there is no reply.
  };

  Kind kind = Kind::kMishap;
  std::string data;
};

[[nodiscard]] HandlerReply oversized_reply(std::uint64_t length, std::uint64_t limit);

/// Reads a resident handler's reply to one job, as its bytes come.
///
/// A mishap never quotes them: they could be what the handler held of another caller's job.
class ReplyReader {
 public:
  explicit ReplyReader(std::uint64_t job_id) : job_id_(job_id) {}

  /// The reply, once it is whole or known to be bad.
  std::optional<HandlerReply> take(std::string_view bytes);

 private:
  std::optional<HandlerReply> read_header();

  const std::uint64_t job_id_;
  std::string header_;
  std::optional<std::size_t> length_;
  HandlerReply reply_;
};

}  // namespace poold
