#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstring>
#include <numeric>
#include <vector>

namespace poold {
namespace {

namespace utf = boost::locale::utf;

struct Character {
  std::string_view bytes;
  utf::code_point code;  // utf::illegal for a byte that starts no character.
};

Character take_character(std::string_view& text) {
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  const bool valid = code != utf::illegal && code != utf::incomplete;
  const std::string_view bytes = text.substr(0, valid ? end - text.data() : 1);
  text.remove_prefix(bytes.size());
  return {.bytes = bytes, .code = valid ? code : utf::illegal};
}

bool steers_terminal(utf::code_point code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool breaks_or_reorders =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return control || breaks_or_reorders;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replacing = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replacing, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text).code == utf::illegal) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code == '\n') {
      shown += "\\n";
    } else if (code == '\t') {
      shown += "\\t";
    } else if (code == utf::illegal || steers_terminal(code)) {
      for (const char byte : bytes)
        shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    } else {
      shown += bytes;
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  // Escaped, percent-encoded and sent twice, it must still fit in gRPC's 8 KiB for a status.
  constexpr std::size_t kLongest = 300;
  return "'" + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...'" : "'");
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string signal_name(int signal) {
  const char* const name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  return std::ranges::min(candidates, {}, [word](std::string_view candidate) {
    return edit_distance(word, candidate);
  });
}

}  // namespace poold
