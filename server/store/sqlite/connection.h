#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

// Owners for SQLite's handles. Every error throws Failure.
namespace poold::sqlite {

struct Blob {
  std::string_view bytes;
};

/// One use of a prepared statement. It ends the statement's read when it goes.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}

  /// Moves to the first or the next row. False at the end.
  bool next();
  [[nodiscard]] std::uint64_t integer(int column) const;
  /// Valid until next(). NULL is empty.
  [[nodiscard]] std::string_view bytes(int column) const;

  void bind(int index, std::uint64_t value);
  /// Text and blobs are not copied. An empty one is NULL.
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// For one thread at a time.
class Connection {
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

 public:
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;
  enum class Access { kRead, kWrite };

  Connection(const std::filesystem::path& file, Access access);

  /// Runs statements that take no parameters and are not worth keeping prepared.
  void script(const std::string& sql);

  /// For a query that is put together for one use.
  Statement prepare(const char* sql);

  /// `sql` must be a literal: its address names the prepared statement. Text and blobs must
  /// outlive the result.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <class... Values>
  void execute(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// Runs `head`, a literal that ends in VALUES, for all the rows. Each statement takes many of
  /// them, which halves their cost.
  template <class... Values>
  void insert(const char* head, const std::vector<std::tuple<Values...>>& all) {
    std::span rest(all);
    for (std::size_t count = kMostRowsAtOnce; !rest.empty(); count /= 4) {
      for (; rest.size() >= count; rest = rest.subspan(count)) {
        Rows rows(prepared_insert(head, count, sizeof...(Values)));
        int index = 0;
        for (const auto& row : rest.first(count)) {
          std::apply([&](const Values&... values) { (rows.bind(++index, values), ...); }, row);
        }
        rows.next();
      }
    }
  }

  /// The first column of the first row, or 0 if there is none.
  template <class... Values>
  std::uint64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// Whether closing the last connection folds the log into the database. At first it does not.
  void checkpoint_on_close(bool enabled);

  /// Ends the open transaction, unless an error already has.
  void roll_back();

 private:
  static constexpr std::size_t kMostRowsAtOnce = 64;

  sqlite3_stmt* prepared(const char* sql);
  sqlite3_stmt* prepared_insert(const char* head, std::size_t rows, std::size_t columns);

  std::unique_ptr<sqlite3, Close> database_;
  std::unordered_map<const char*, Statement> statements_;
  std::map<std::pair<const char*, std::size_t>, Statement> inserts_;
};

}  // namespace poold::sqlite
