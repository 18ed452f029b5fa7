#include "results/format.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cstdint>

#include "kernels/core/text.hpp"
#include "results/records.hpp"
#include "results/schema.hpp"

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

Status check_format(Index format, std::string_view kind = "format", int newest = kFormat) {
  if (format < 1) return bad_input("is damaged (its {} is {})", kind, format);
  if (format <= newest) return {};
  return bad_input("has {0} {1}, newer than the {0} {2} of this hone; upgrade hone", kind, format,
                   newest);
}

// Whether the file has the seal `stored` over its first `limit` bytes.
Result<bool> has_seal(sqlite3* connection, const std::string& stored, std::size_t limit) {
  HONE_ASSIGN(std::string bytes, file_bytes(connection, limit));
  const std::size_t at = bytes.find(stored);
  return at != std::string::npos &&
         checksum(bytes.replace(at, stored.size(), kBlankSeal)) == stored;
}

Status check_seal(sqlite3* connection) {
  HONE_ASSIGN(const std::string stored, first_text(connection, "SELECT checksum FROM seal"));
  if (stored.empty()) return {};
  HONE_ASSIGN(const bool is_intact, has_seal(connection, stored, std::string::npos));
  if (is_intact) return {};
  return bad_input("is damaged or was edited (its checksum is wrong); remove it and export again");
}

// A schema can hold code. A package's holds only hone's own statements, which have none.
Status check_package(sqlite3* connection) {
  std::string known = fmt::format("{}{};", kPackageTables, kKernelTable);
  for (const char* step : schema_steps()) known += step;
  Status schema;
  HONE_TRY(for_each_row(
      connection, "SELECT name, sql FROM sqlite_master WHERE sql <> ''", [&](Columns row) {
        if (known.find(row.text(1) + ";") != std::string::npos) return Status{};
        schema = bad_input("is damaged ({} is no table of a package)", quote(row.text(0)));
        return row.text(0) == "package" ? schema : Status{};
      }));
  HONE_ASSIGN(const std::string format, first_text(connection, "SELECT format FROM package"));
  HONE_TRY(check_format(parse_integer(format).value_or(0), "package format", kPackageFormat));
  HONE_TRY(schema);
  HONE_ASSIGN(const std::string limit, first_text(connection, "SELECT sealed_bytes FROM package"));
  HONE_ASSIGN(const std::string stored, first_text(connection, "SELECT checksum FROM seal"));
  HONE_ASSIGN(const bool is_intact, has_seal(connection, stored, parse_integer(limit).value_or(0)));
  if (is_intact) return {};
  return bad_input("is damaged or was edited (its checksum is wrong); remove it and pack again");
}

}  // namespace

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
  return is_package(connection) ? check_package(connection) : check_seal(connection);
}

bool is_package(sqlite3* connection) {
  const Result<std::string> table =
      first_text(connection, "SELECT name FROM sqlite_master WHERE name = 'package'");
  return table.ok() && !table->empty();
}

void seal(std::string& bytes, std::size_t limit) {
  bytes.replace(bytes.find(kBlankSeal), kBlankSeal.size(),
                checksum(std::string_view(bytes).substr(0, limit)));
}

}  // namespace hone::internal
