#include "server/store/postgres/connection.h"

#include <endian.h>
#include <libpq-fe.h>

#include <cstring>

#include "base/owned.h"
#include "base/poll.h"
#include "base/text.h"
#include "server/store/shared_store.h"

namespace poold::postgres {
namespace {

using namespace std::chrono_literals;

constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kByteaArray = 1001;
constexpr Oid kInt8Array = 1016;
constexpr int kBinary = 1;

// The tables go from empty to millions of rows and back faster than their statistics follow, and
// every statement has an index to go by. Joins say BETWEEN for the same reason: with `=`, the
// planner may go through the whole of a table that it takes for empty.
constexpr const char* kSettings = R"(
    SELECT set_config(name, value, false) FROM (VALUES
      ('search_path', 'poold'), ('default_transaction_isolation', 'read committed'),
      ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
      ('statement_timeout', '0'), ('lock_timeout', '0'),
      ('plan_cache_mode', 'force_generic_plan'), ('jit', 'off'), ('enable_seqscan', 'off'),
      ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'))
      AS settings (name, value))";

template <class Number>
void append(std::string& bytes, Number big_endian) {
  bytes.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
}

std::string first_line(std::string_view message) {
  return printable(message.substr(0, message.find('\n')));
}

// Connections, conflicts, resources, locks, the operator and the server's machine come right again.
Error error_of(const PGresult* result) {
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const std::string why = first_line(PQresultErrorMessage(result));
  for (const std::string_view passing : {"08", "25", "40", "53", "55", "57", "58"}) {
    if (state == nullptr || std::string_view(state).starts_with(passing))
      return store_unavailable(why);
  }
  return make_error(v1::ERROR_REASON_INTERNAL, "the store failed: " + why);
}

// libpq would take part of a password with '@' or '/' for a host or a port, and name that in
// errors.
bool has_stray_at(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  const std::size_t end_of_account = url.find_first_of("@/");
  const std::size_t at = url.substr(0, url.find('?', end_of_account)).rfind('@');
  return at != std::string_view::npos && at != end_of_account;
}

}  // namespace

// libpq's own complaint could quote the password.
bool check_url(const std::string& url) {
  const Owned<PQconninfoOption> options(PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options || has_stray_at(url)) {
    throw Failure(invalid_argument(
        "store is no URL that PostgreSQL knows; check the names after its '?', and write a '%', "
        "'@' or '/' in a name or password as %25, %40 or %2F"));
  }
  bool has_password = false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword;
    if (name == "port" &&
        std::string_view(option->val).find_first_not_of("0123456789,") != std::string_view::npos)
      throw Failure(invalid_argument("store has a port that is not a number"));
    has_password |= name.ends_with("password");
  }
  return has_password;
}

void Column::begin_element(std::uint32_t type, std::int32_t length) {
  constexpr std::size_t kPlaceOfCount = 12;
  if (count_ == 0) {
    // One dimension, which may have NULLs, the type, the count and the first index.
    for (const std::uint32_t word : {1U, 1U, type, 0U, 1U}) append(encoded_, htobe32(word));
    element_type_ = type;
  }
  const std::uint32_t count = htobe32(++count_);
  std::memcpy(&encoded_[kPlaceOfCount], &count, sizeof count);
  append(encoded_, htobe32(length));
}

void Column::add(std::uint64_t number) {
  begin_element(kInt8, sizeof number);
  append(encoded_, htobe64(number));
}

void Column::add(std::string_view bytes) {
  begin_element(kBytea, bytes.empty() ? -1 : static_cast<std::int32_t>(bytes.size()));
  encoded_ += bytes;
}

Parameter::Parameter(std::uint64_t number) : type_(kInt8) { append(number_, htobe64(number)); }

Parameter::Parameter(std::string_view bytes) : type_(kBytea), bytes_(bytes) {}

Parameter::Parameter(const Column& column)
    : type_(column.element_type_ == kBytea ? kByteaArray : kInt8Array), bytes_(column.encoded_) {}

bool Rows::next() { return ++row_ < PQntuples(result_.get()); }

std::uint64_t Rows::integer(int column) const {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes(column)) number = number << 8U | byte;
  return number;
}

std::string_view Rows::bytes(int column) const {
  return {PQgetvalue(result_.get(), row_, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row_, column))};
}

void Rows::Clear::operator()(pg_result* result) const { PQclear(result); }

Connection::Connection(std::string url, Duration connect_timeout, std::function<void()> check)
    : url_(std::move(url)), connect_timeout_(connect_timeout), check_(std::move(check)) {}

// The URL comes last, so that it can change the others.
template <class Function>
auto Connection::with_options(Function function) const {
  const std::string seconds =
      std::to_string(std::chrono::ceil<std::chrono::seconds>(connect_timeout_).count());
  const std::array<const char*, 9> names{"application_name",
                                         "target_session_attrs",
                                         "connect_timeout",
                                         "keepalives_idle",
                                         "keepalives_interval",
                                         "keepalives_count",
                                         "tcp_user_timeout",
                                         "dbname",
                                         nullptr};
  const std::array<const char*, 9> values{"poold", "read-write", seconds.c_str(), "10",   "2",
                                          "5",     "60000",      url_.c_str(),    nullptr};
  return function(names.data(), values.data(), /*expand_dbname=*/1);
}

bool Connection::server_is_up() const { return with_options(PQpingParams) == PQPING_OK; }

void Connection::open() {
  check_();
  server_.reset(with_options(PQconnectdbParams));
  require(static_cast<int>(PQstatus(server_.get()) == CONNECTION_OK));
  PQsetNoticeProcessor(server_.get(), [](void*, const char*) {}, nullptr);
  require(static_cast<int>(PQsetnonblocking(server_.get(), 1) == 0));
  require(PQenterPipelineMode(server_.get()));
  queue_once(kSettings);
  run();
}

void Connection::close() {
  server_.reset();
  prepared_.clear();
}

void Connection::require(int succeeded) {
  if (succeeded == 0) fail(store_unavailable(first_line(PQerrorMessage(server_.get()))));
}

void Connection::fail(const Error& error) {
  close();
  throw Failure(error);
}

void Connection::send(const char* sql, std::span<const Parameter> parameters, bool keep_prepared) {
  if (!server_) open();
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : parameters) {
    types.push_back(parameter.type());
    values.push_back(parameter.bytes().empty() ? nullptr : parameter.bytes().data());
    lengths.push_back(static_cast<int>(parameter.bytes().size()));
  }
  const int count = static_cast<int>(parameters.size());
  const std::vector formats(parameters.size(), kBinary);
  std::string name;
  if (keep_prepared) name = prepared_[sql];
  if (name.empty()) {
    if (keep_prepared) name = prepared_[sql] = std::to_string(prepared_.size());
    require(PQsendPrepare(server_.get(), name.c_str(), sql, count, types.data()));
  }
  require(PQsendQueryPrepared(server_.get(), name.c_str(), count, values.data(), lengths.data(),
                              formats.data(), kBinary));
}

void Connection::await_result() {
  while (PQisBusy(server_.get()) != 0) {
    const int unsent = PQflush(server_.get());
    require(static_cast<int>(unsent >= 0));
    if (PQisBusy(server_.get()) == 0) break;  // Flushing reads too.
    std::array ready{readable(descriptor())};
    if (unsent != 0) ready[0].events |= POLLOUT;
    poll_until(ready, deadline_after(50ms));
    if (ready[0].revents != 0) {
      require(PQconsumeInput(server_.get()));
    } else if (const Result<> going_on = attempt(check_); !going_on) {
      fail(going_on.error());
    }
  }
}

Rows Connection::run() {
  require(PQpipelineSync(server_.get()));
  Rows last(nullptr);
  while (true) {
    await_result();
    PGresult* const result = PQgetResult(server_.get());
    Rows rows(result);
    if (result == nullptr) {  // Between two statements.
      require(static_cast<int>(PQstatus(server_.get()) == CONNECTION_OK));
      continue;
    }
    switch (PQresultStatus(result)) {
      case PGRES_PIPELINE_SYNC: return last;
      case PGRES_TUPLES_OK: last = std::move(rows); break;
      case PGRES_COMMAND_OK: break;
      default: fail(error_of(result));
    }
  }
}

int Connection::descriptor() const { return PQsocket(server_.get()); }

std::vector<std::string> Connection::notifications() {
  require(PQconsumeInput(server_.get()));
  std::vector<std::string> payloads;
  while (const std::unique_ptr<PGnotify, decltype(&PQfreemem)> notification{
      PQnotifies(server_.get()), PQfreemem}) {
    payloads.emplace_back(notification->extra);
  }
  return payloads;
}

void Connection::Finish::operator()(pg_conn* server) const { PQfinish(server); }

}  // namespace poold::postgres
