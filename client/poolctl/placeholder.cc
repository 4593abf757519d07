#include "client/poolctl/placeholder.h"

#include <algorithm>
#include <array>

#include "base/result.h"
#include "base/text.h"

namespace poold::ctl {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr auto kPlaceholders =
    std::to_array<std::string_view>({"{}", "{.}", "{/}", "{//}", "{/.}", "{#}"});

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_extension(std::string_view path) {
  const std::string_view name = last_part(path);
  const std::size_t dot = name.rfind('.');
  const bool has_one = dot != kNowhere && name.find_first_not_of('.') < dot;
  return has_one ? path.substr(0, path.size() - name.size() + dot) : path;
}

// As dirname(1).
std::string_view directory_of(std::string_view path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == kNowhere) return ".";
  const std::size_t end = path.find_last_not_of('/', slash);
  return end == kNowhere ? "/" : path.substr(0, end + 1);
}

std::string value_of(std::string_view placeholder, std::string_view line, std::uint64_t number) {
  if (placeholder == "{#}") return std::to_string(number);
  if (placeholder == "{//}") return std::string(directory_of(line));
  if (placeholder.starts_with("{/")) line = last_part(line);
  return std::string(placeholder.ends_with(".}") ? without_extension(line) : line);
}

}  // namespace

std::string_view placeholder_at(std::string_view text, std::size_t position) {
  const bool after_dollar = position > 0 && text[position - 1] == '$';
  text.remove_prefix(position);
  if (!text.starts_with('{') || (after_dollar && !text.starts_with("{}"))) return {};
  const std::size_t after_digits = std::min(text.find_first_not_of("0123456789", 1), text.size());
  for (const std::string_view placeholder : kPlaceholders) {
    if (!text.substr(after_digits).starts_with(placeholder.substr(1))) continue;
    if (after_digits == 1) return placeholder;
    throw Failure(invalid_argument(
        in_quotes(text.substr(0, after_digits + placeholder.size() - 1)) +
        " would be a column of the line, and lines are not split; {} is the whole line"));
  }
  return {};
}

bool has_placeholder(std::string_view text) {
  bool found = false;
  for (std::size_t position = 0; position < text.size(); ++position) {
    found |= !placeholder_at(text, position).empty();
  }
  return found;
}

std::string fill_in(std::string_view word, std::string_view line, std::uint64_t number) {
  std::string filled;
  for (std::size_t position = 0; position < word.size();) {
    const std::string_view placeholder = placeholder_at(word, position);
    if (placeholder.empty()) {
      filled += word[position++];
    } else {
      filled += value_of(placeholder, line, number);
      position += placeholder.size();
    }
  }
  return filled;
}

}  // namespace poold::ctl
