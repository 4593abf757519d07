#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "base/units.h"

struct pg_conn;
struct pg_result;

// Owners for libpq's handles. Every value is an int8, a bytea or an array of one of them, in
// binary, and an empty bytea is NULL. Every error throws Failure.
namespace poold::postgres {

/// Throws Failure if libpq cannot read it. True if it holds a password.
bool check_url(const std::string& url);

/// The values of one column for many rows, as one array.
class Column {
 public:
  void add(std::uint64_t number);
  void add(std::string_view bytes);

 private:
  friend class Parameter;

  void begin_element(std::uint32_t type, std::int32_t length);

  std::string encoded_;
  std::uint32_t element_type_ = 0;
  std::uint32_t count_ = 0;
};

/// Rows for a statement that takes them with unnest(), which costs a fraction of one for each.
template <std::size_t N>
struct Table {
  template <class... Values>
    requires(sizeof...(Values) == N)
  void add(const Values&... values) {
    std::size_t index = 0;
    (columns[index++].add(values), ...);
    is_empty = false;
  }

  std::array<Column, N> columns;
  bool is_empty = true;
};

/// Bytes and columns are not copied.
class Parameter {
 public:
  explicit Parameter(std::uint64_t number);
  explicit Parameter(std::string_view bytes);
  explicit Parameter(const Column& column);

  [[nodiscard]] std::uint32_t type() const { return type_; }
  [[nodiscard]] std::string_view bytes() const { return number_.empty() ? bytes_ : number_; }

 private:
  std::uint32_t type_;
  std::string number_;
  std::string_view bytes_;
};

class Rows {
 public:
  explicit Rows(pg_result* result) : result_(result) {}

  /// Moves to the first or the next row. False at the end.
  bool next();
  /// NULL is 0.
  [[nodiscard]] std::uint64_t integer(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  struct Clear {
    void operator()(pg_result* result) const;
  };

  std::unique_ptr<pg_result, Clear> result_;
  int row_ = -1;
};

/// For one thread at a time. It connects when it is used, and any error closes it.
///
/// Statements are queued, and all that were go to the server in one round trip.
class Connection {
 public:
  /// `check` is called while it waits for the server, and may throw Failure to give up.
  Connection(std::string url, Duration connect_timeout, std::function<void()> check);

  /// `sql` must be a literal: its address names the prepared statement.
  template <class... Values>
  void queue(const char* sql, const Values&... values) {
    const std::array<Parameter, sizeof...(Values)> parameters{Parameter(values)...};
    send(sql, parameters, true);
  }

  /// Does nothing if there are no rows.
  template <std::size_t N>
  void queue(const char* sql, const Table<N>& table) {
    if (table.is_empty) return;
    std::apply([&](const auto&... columns) { this->queue(sql, columns...); }, table.columns);
  }

  /// For a statement that is put together for one use.
  void queue_once(const std::string& sql, std::span<const Parameter> parameters = {}) {
    send(sql.c_str(), parameters, false);
  }

  /// Runs what is queued, and returns the rows of the last statement that has columns.
  Rows run();

  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    queue(sql, values...);
    return run();
  }

  /// The first column of the first row, or 0 if there is none.
  template <class... Values>
  std::uint64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// Calls `action`, and once more if it fails on a connection that was open before: that may have
  /// been cut long ago.
  template <class Action>
  auto afresh_if_stale(Action action) {
    const bool was_open = is_open();
    try {
      return action();
    } catch (const Failure&) {
      if (!was_open || is_open()) throw;
    }
    return action();
  }

  [[nodiscard]] bool is_open() const { return static_cast<bool>(server_); }
  /// Rolls back what has not been committed.
  void close();
  /// Whether the server answers, if only to refuse this client.
  [[nodiscard]] bool server_is_up() const;

  /// Readable when notifications() may have some.
  [[nodiscard]] int descriptor() const;
  /// The payloads that have come. It does not wait.
  std::vector<std::string> notifications();

 private:
  struct Finish {
    void operator()(pg_conn* server) const;
  };

  template <class Function>
  auto with_options(Function function) const;
  void open();
  void send(const char* sql, std::span<const Parameter> parameters, bool keep_prepared);
  void await_result();
  void require(int succeeded);
  [[noreturn]] void fail(const Error& error);

  const std::string url_;
  const Duration connect_timeout_;
  const std::function<void()> check_;
  std::unique_ptr<pg_conn, Finish> server_;
  std::unordered_map<const char*, std::string> prepared_;
};

}  // namespace poold::postgres
