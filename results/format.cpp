#include "results/format.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cstdint>

#include "kernels/core/text.hpp"
#include "results/records.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kHeaderBytes = 100;
constexpr std::size_t kFormatOffset = 60;
constexpr std::size_t kApplicationIdOffset = 68;

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::string checksum(std::string_view bytes) {
  return fmt::format("seal:{:016x}", static_cast<std::uint64_t>(id_of(bytes)));
}

// Of the first row. Empty if there is none.
Result<std::string> first_text(sqlite3* connection, const char* query) {
  sqlite3_stmt* raw = nullptr;
  sqlite3_prepare_v2(connection, query, -1, &raw, nullptr);
  const std::unique_ptr<sqlite3_stmt, SqliteCloser> statement(raw);
  const int code = raw != nullptr ? sqlite3_step(raw) : SQLITE_ERROR;
  if (code == SQLITE_DONE) return std::string();
  if (code != SQLITE_ROW) return sqlite_error(connection);
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(raw, 0));
  return std::string(text != nullptr ? text : "null");
}

Status check_format(Index format) {
  if (format < 1) return bad_input("is damaged (its format is {})", format);
  if (format <= kFormat) return {};
  return bad_input("has format {}, newer than the format {} of this hone; upgrade hone", format,
                   kFormat);
}

Status check_seal(sqlite3* connection) {
  HONE_ASSIGN(const std::string stored, first_text(connection, "SELECT checksum FROM seal"));
  if (stored.empty()) return {};
  HONE_ASSIGN(std::string bytes, file_bytes(connection));
  if (const std::size_t at = bytes.find(stored); at != std::string::npos) {
    if (checksum(bytes.replace(at, stored.size(), kBlankSeal)) == stored) return {};
  }
  return bad_input("is damaged or was edited (its checksum is wrong); remove it and export again");
}

}  // namespace

void SqliteCloser::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void SqliteCloser::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::string literal_path(const std::string& path) {
  return path.starts_with('/') ? path : "./" + path;
}

// This goes through SQLite's own handle, since closing another would drop the process's locks.
Result<std::string> file_bytes(sqlite3* connection, std::size_t limit) {
  sqlite3_file* file = nullptr;
  sqlite3_int64 size = 0;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file == nullptr || file->pMethods == nullptr ||
      file->pMethods->xFileSize(file, &size) != SQLITE_OK) {
    return bad_input("can't be read");
  }
  std::string bytes(std::min(static_cast<std::size_t>(size), limit), '\0');
  constexpr std::size_t kPiece = 1 << 16;
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    const auto length = static_cast<int>(std::min(kPiece, bytes.size() - at));
    if (file->pMethods->xRead(file, &bytes[at], length, static_cast<Index>(at)) != SQLITE_OK) {
      return bad_input("can't be read as a file");
    }
  }
  return bytes;
}

Status check_file(sqlite3* connection) {
  HONE_ASSIGN(const std::string header, file_bytes(connection, kHeaderBytes));
  if (header.empty()) return bad_input("is empty, not a hone database; `hone tune` makes one");
  if (header.size() < kHeaderBytes || !header.starts_with("SQLite format 3")) {
    return bad_input("is not a hone database (nor any SQLite file); name another file");
  }
  if (big_endian(header.substr(kApplicationIdOffset, 4)) != kApplicationId) {
    return bad_input("is not a hone database, but another program's; name another file");
  }
  HONE_TRY(check_format(big_endian(header.substr(kFormatOffset, 4))));
  // A log may hold a newer header.
  HONE_ASSIGN(const std::string format, first_text(connection, "PRAGMA user_version"));
  HONE_TRY(check_format(parse_integer(format).value_or(0)));
  return check_seal(connection);
}

void seal(std::string& bytes) {
  bytes.replace(bytes.find(kBlankSeal), kBlankSeal.size(), checksum(bytes));
}

Status sqlite_error(sqlite3* connection) {
  return sqlite_error(sqlite3_errcode(connection), sqlite3_errmsg(connection));
}

Status sqlite_error(int code, std::string_view message) {
  switch (code & 0xff) {
    case SQLITE_ERROR:  // Our SQL is fixed, so a table or a column is missing.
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
