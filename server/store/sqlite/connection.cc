#include "server/store/sqlite/connection.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include "base/result.h"
#include "base/text.h"

namespace poold::sqlite {
namespace {

void check(sqlite3* database, int code) {
  if (code == SQLITE_OK) return;
  if (code == SQLITE_FULL) {
    throw Failure(make_error(v1::ERROR_REASON_DISK_FULL, "the disk of the daemon's store is full"));
  }
  const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                           (damaged ? "the store is damaged: " : "the store failed: ") +
                               printable(sqlite3_errmsg(database))));
}

void check(sqlite3_stmt* statement, int code) { check(sqlite3_db_handle(statement), code); }

const char* or_null(std::string_view bytes) { return bytes.empty() ? nullptr : bytes.data(); }

}  // namespace

bool Rows::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) check(statement_.get(), code);
  return code == SQLITE_ROW;
}

std::uint64_t Rows::integer(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::bind(int index, std::uint64_t value) {
  check(statement_.get(),
        sqlite3_bind_int64(statement_.get(), index, static_cast<sqlite3_int64>(value)));
}

void Rows::bind(int index, std::string_view text) {
  check(statement_.get(), sqlite3_bind_text64(statement_.get(), index, or_null(text), text.size(),
                                              SQLITE_STATIC, SQLITE_UTF8));
}

void Rows::bind(int index, Blob blob) {
  check(statement_.get(), sqlite3_bind_blob64(statement_.get(), index, or_null(blob.bytes),
                                              blob.bytes.size(), SQLITE_STATIC));
}

void Rows::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

Connection::Connection(const std::filesystem::path& file, Access access) {
  // Its statistics take a global lock for each allocation. If it is in use already, this fails.
  [[maybe_unused]] static const int kOnce = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  constexpr int kBusyMilliseconds = 10'000;
  const int mode =
      access == Access::kWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* database = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &database, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  check(database, code);
  sqlite3_busy_timeout(database, kBusyMilliseconds);
  checkpoint_on_close(false);
}

void Connection::checkpoint_on_close(bool enabled) {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

void Connection::script(const std::string& sql) {
  check(database_.get(), sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::roll_back() {
  if (sqlite3_get_autocommit(database_.get()) == 0) execute("ROLLBACK");
}

Connection::Statement Connection::prepare(const char* sql) {
  sqlite3_stmt* made = nullptr;
  check(database_.get(),
        sqlite3_prepare_v3(database_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
  return Statement(made);
}

sqlite3_stmt* Connection::prepared(const char* sql) {
  Statement& statement = statements_[sql];
  if (!statement) statement = prepare(sql);
  return statement.get();
}

sqlite3_stmt* Connection::prepared_insert(const char* head, std::size_t rows, std::size_t columns) {
  Statement& statement = inserts_[{head, rows}];
  if (!statement) {
    const std::string row = fmt::format("({})", fmt::join(std::string(columns, '?'), ","));
    statement = prepare(fmt::format("{} {}", head, fmt::join(std::vector(rows, row), ",")).c_str());
  }
  return statement.get();
}

void Connection::Close::operator()(sqlite3* database) const { sqlite3_close(database); }

void Connection::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

}  // namespace poold::sqlite
