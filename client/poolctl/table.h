#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/poolctl/terminal.h"

namespace poold::ctl {

/// Lines up columns. They only ever widen, so rows can be printed as they come.
class Table {
 public:
  struct Cell {
    // NOLINTBEGIN(*-explicit-*): most cells are just text.
    Cell(std::string words, Style look = Style::kPlain) : text(std::move(words)), style(look) {}
    Cell(const char* words) : text(words) {}
    // NOLINTEND(*-explicit-*)

    std::string text;
    Style style = Style::kPlain;
  };
  using Row = std::vector<Cell>;

  /// One with no heading, whose lines are never cut.
  Table() = default;
  /// One that fits the terminal. The `expendable` columns go first, in that order, and then the
  /// last column is shortened.
  explicit Table(const std::vector<std::string>& heading, std::vector<std::string> expendable = {});

  /// Makes the cells printable.
  void add(Row row);
  /// Takes the rows added since the last time.
  std::vector<std::string> take_lines(std::size_t columns);
  /// Prints them.
  void flush();

 private:
  [[nodiscard]] std::vector<bool> columns_shown(std::size_t columns) const;

  std::vector<std::string> heading_;
  std::vector<std::string> expendable_;
  std::vector<std::size_t> widths_;
  std::vector<Row> rows_;
};

}  // namespace poold::ctl
