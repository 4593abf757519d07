#include "base/refusal.h"

#include "base/text.h"

namespace poold {
namespace {

using namespace std::string_view_literals;

// A server's first frame must be its settings.
constexpr std::string_view kEmptySettings = "\0\0\0\4\0\0\0\0\0"sv;
// What follows a GOAWAY's length: its type, flags and stream, the last stream, and most of a code.
constexpr std::string_view kGoAway = "\7\0\0\0\0\0\0\0\0\0\0\0\0"sv;
constexpr std::size_t kLengthBytes = 3;
constexpr std::size_t kBytesBeforeDebugData = 8;
constexpr char kRefusedStream = 7;
constexpr char kEnhanceYourCalm = 11;

}  // namespace

std::string encode_refusal(const Error& error) {
  const std::size_t length = kBytesBeforeDebugData + error.message().size();
  std::string frames(kEmptySettings);
  for (const int shift : {16, 8, 0}) frames += static_cast<char>(length >> shift);
  frames += kGoAway;
  frames += error.reason() == v1::ERROR_REASON_NOT_ALLOWED ? kRefusedStream : kEnhanceYourCalm;
  return frames + error.message();
}

std::optional<Error> decode_refusal(std::string_view bytes) {
  constexpr std::size_t kCodeAt = kEmptySettings.size() + kLengthBytes + kGoAway.size();
  if (bytes.size() <= kCodeAt + 1 || !bytes.starts_with(kEmptySettings) ||
      !bytes.substr(kEmptySettings.size() + kLengthBytes).starts_with(kGoAway)) {
    return {};
  }
  return make_error(bytes[kCodeAt] == kRefusedStream ? v1::ERROR_REASON_NOT_ALLOWED
                                                     : v1::ERROR_REASON_TOO_MANY_CALLS,
                    printable(bytes.substr(kCodeAt + 1)));
}

}  // namespace poold
