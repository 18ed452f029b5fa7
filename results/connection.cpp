#include "results/connection.hpp"

#include <sqlite3.h>
#include <unistd.h>

namespace hone::internal {
namespace {

// An app would rather start with defaults than wait long for a writer.
constexpr int kAppBusyMilliseconds = 2000;

// The header's byte that is 2 while the file has a write-ahead log.
constexpr std::size_t kWriteVersionOffset = 18;

Result<Connection> connect_to(const std::string& name, int flags) {
  sqlite3* raw = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &raw, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(raw);
  if (code != SQLITE_OK) return sqlite_error(raw);
  sqlite3_busy_timeout(raw, kAppBusyMilliseconds);
  sqlite3_db_config(raw, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  return connection;
}

std::unique_ptr<sqlite3_stmt, SqliteCloser> statement_of(sqlite3* connection, const char* query) {
  sqlite3_stmt* raw = nullptr;
  sqlite3_prepare_v2(connection, query, -1, &raw, nullptr);
  return std::unique_ptr<sqlite3_stmt, SqliteCloser>(raw);
}

}  // namespace

void SqliteCloser::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void SqliteCloser::operator()(sqlite3_blob* blob) const { sqlite3_blob_close(blob); }
void SqliteCloser::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::string literal_path(const std::string& path) {
  return path.starts_with('/') ? path : "./" + path;
}

int flags_to_read(const std::string& path) {
  const bool has_journal = access((path + "-journal").c_str(), F_OK) == 0;
  return (has_journal ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX;
}

Result<Connection> connect_to_file(const std::string& path) {
  return connect_to(literal_path(path), flags_to_read(path));
}

Result<Connection> connect_to_memory(std::span<const std::byte> bytes) {
  HONE_ASSIGN(Connection connection, connect_to(":memory:", SQLITE_OPEN_READWRITE));
  // SQLite doesn't write to bytes that it is told are read-only.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  if (sqlite3_deserialize(connection.get(), "main", data, std::ssize(bytes), std::ssize(bytes),
                          SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
    return sqlite_error(connection.get());
  }
  if (bytes.size() > kWriteVersionOffset && data[kWriteVersionOffset] == 2) {
    return bad_input("was copied while in use, and may lack rows; use `hone db export`");
  }
  return connection;
}

bool Columns::is_null(int column) const { return sqlite3_column_type(row_, column) == SQLITE_NULL; }
Index Columns::integer(int column) const { return sqlite3_column_int64(row_, column); }
double Columns::real(int column) const { return sqlite3_column_double(row_, column); }

std::string Columns::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(row_, column));
  return text != nullptr ? std::string(text, sqlite3_column_bytes(row_, column)) : std::string();
}

Status for_each_row(sqlite3* connection, const char* query,
                    const std::function<Status(Columns)>& visit) {
  const auto statement = statement_of(connection, query);
  int code = SQLITE_ERROR;
  while (statement != nullptr && (code = sqlite3_step(statement.get())) == SQLITE_ROW) {
    HONE_TRY(visit(Columns(statement.get())));
  }
  return code == SQLITE_DONE ? Status{} : sqlite_error(connection);
}

Result<std::string> first_text(sqlite3* connection, const char* query) {
  const auto statement = statement_of(connection, query);
  const int code = statement != nullptr ? sqlite3_step(statement.get()) : SQLITE_ERROR;
  if (code == SQLITE_DONE) return std::string();
  if (code != SQLITE_ROW) return sqlite_error(connection);
  const Columns row(statement.get());
  return row.is_null(0) ? "null" : row.text(0);
}

Status sqlite_error(sqlite3* connection) {
  return sqlite_error(sqlite3_errcode(connection), sqlite3_errmsg(connection));
}

Status sqlite_error(int code, std::string_view message) {
  switch (code & 0xff) {
    case SQLITE_ERROR:  // Our SQL is fixed, so a table or a column is missing.
    case SQLITE_INTERRUPT:
    case SQLITE_TOOBIG:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return bad_input("is damaged ({})", message);
    case SQLITE_CANTOPEN:
      return bad_input("can't be opened; check the path and its permissions");
    case SQLITE_READONLY:
      return bad_input("needs writing, but it or its folder is read-only");
    case SQLITE_FULL:
    case SQLITE_IOERR:
      return failure("{}; is the disk full? All that was committed is kept", message);
    default:
      return failure("{}", message);
  }
}

}  // namespace hone::internal
