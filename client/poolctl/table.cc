#include "client/poolctl/table.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

constexpr std::size_t kGap = 2;
// Columns are given up to leave this much for the last.
constexpr std::size_t kLeastOfLastColumn = 24;

}  // namespace

Table::Table(const std::vector<std::string>& heading, std::vector<std::string> expendable)
    : heading_(heading), expendable_(std::move(expendable)) {
  Row row;
  for (const std::string& title : heading) row.emplace_back(title, Style::kBold);
  add(std::move(row));
}

void Table::add(Row row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column].text = printable(row[column].text);
    widths_[column] = std::max(widths_[column], width_of(row[column].text));
  }
  rows_.push_back(std::move(row));
}

std::vector<bool> Table::columns_shown(std::size_t columns) const {
  std::vector<bool> shown(widths_.size(), true);
  if (shown.empty()) return shown;
  std::size_t needed = std::min(widths_.back(), kLeastOfLastColumn);
  for (std::size_t column = 0; column + 1 < widths_.size(); ++column)
    needed += widths_[column] + kGap;
  for (const std::string& title : expendable_) {
    if (needed <= columns) break;
    const std::size_t column = std::ranges::find(heading_, title) - heading_.begin();
    shown[column] = false;
    needed -= widths_[column] + kGap;
  }
  return shown;
}

std::vector<std::string> Table::take_lines(std::size_t columns) {
  const std::vector<bool> shown = columns_shown(columns);
  std::vector<std::string> lines;
  for (const Row& row : std::exchange(rows_, {})) {
    std::string& line = lines.emplace_back();
    std::size_t used = 0;
    for (std::size_t column = 0, start = 0; column < row.size() && start < columns; ++column) {
      if (!shown[column]) continue;
      const std::string text = shortened(row[column].text, columns - start);
      line.append(start - used, ' ').append(styled(text, row[column].style));
      used = start + width_of(text);
      start += widths_[column] + kGap;
    }
  }
  return lines;
}

void Table::flush() {
  const std::optional<TerminalSize> terminal = terminal_size(STDOUT_FILENO);
  std::string text;
  for (const std::string& line :
       take_lines(terminal && !heading_.empty() ? terminal->columns : SIZE_MAX)) {
    text.append(line).push_back('\n');
  }
  print(text);
}

}  // namespace poold::ctl
