#include "client/poolctl/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

namespace poold::ctl {
namespace {

// The longest start of the text that fits: its bytes, and its columns.
std::pair<std::size_t, std::size_t> measure(std::string_view text, std::size_t most_columns) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return {std::min(text.size(), most_columns), std::min(text.size(), most_columns)};
  }
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t former = uselocale(kUtf8);
  std::size_t bytes = 0;
  std::size_t columns = 0;
  for (std::mbstate_t state{}; bytes < text.size();) {
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, &text[bytes], text.size() - bytes, &state);
    const auto width =
        static_cast<std::size_t>(std::abs(wcwidth(character)));  // -1 for an unknown one.
    if (columns + width > most_columns) break;
    columns += width;
    bytes += length >= 1 && length <= text.size() - bytes ? length : 1;
  }
  uselocale(former);
  return {bytes, columns};
}

bool has_colours() {
  const char* const refusal = std::getenv("NO_COLOR");
  const char* const kind = std::getenv("TERM");
  return (refusal == nullptr || *refusal == '\0') && kind != nullptr &&
         kind != std::string_view("dumb") && isatty(STDOUT_FILENO) != 0;
}

}  // namespace

std::optional<TerminalSize> terminal_size(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return {};
  if (size.ws_col == 0 || size.ws_row == 0) return TerminalSize{.columns = 80, .rows = 24};
  return TerminalSize{.columns = size.ws_col, .rows = size.ws_row};
}

std::string styled(std::string_view text, Style style) {
  static const bool kHasColours = has_colours();
  if (!kHasColours || style == Style::kPlain) return std::string(text);
  return fmt::format("\033[{}m{}\033[m", static_cast<int>(style), text);
}

std::size_t width_of(std::string_view text) { return measure(text, SIZE_MAX).second; }

std::string shortened(std::string_view text, std::size_t columns) {
  if (measure(text, columns).first == text.size()) return std::string(text);
  return columns == 0 ? "" : std::string(text.substr(0, measure(text, columns - 1).first)) + "…";
}

std::string bar(double share, std::size_t columns) {
  std::string drawn;
  for (std::size_t column = 0; column < columns; ++column) {
    drawn += static_cast<double>(column) + 0.5 < share * static_cast<double>(columns) ? "█" : "░";
  }
  return drawn;
}

}  // namespace poold::ctl
