// What marks a file as a hone database, and the seal on a file that travels.
//
// A snapshot has one row in `seal`: a checksum of the file's bytes, taken with kBlankSeal in the
// checksum's own place. So it stays a plain SQLite file, and any change to it is caught.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kernels/core/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace hone::internal {

inline constexpr int kApplicationId = 0x686f6e65;  // "hone"
inline constexpr int kFormat = 2;
inline constexpr int kBusyMilliseconds = 60'000;  // How long to wait for another's transaction.
inline constexpr std::string_view kBlankSeal = "seal:????????????????";

struct SqliteCloser {
  void operator()(sqlite3* connection) const;
  void operator()(sqlite3_stmt* statement) const;
};

// `path` as SQLite must be given it, since it reads ":memory:" and "file:..." as other things.
std::string literal_path(const std::string& path);

// The first `limit` bytes of a connection's file, read past SQLite's locks and logs.
Result<std::string> file_bytes(sqlite3* connection, std::size_t limit = std::string::npos);

// Refuses a file that is foreign, of a newer format, or sealed and changed since. The first two are
// refused by their header, before SQLite can recover them or put a log beside them.
Status check_file(sqlite3* connection);

// Fills in the blank seal of a serialised database.
void seal(std::string& bytes);

// The connection's last error: Code::bad_input if the file is at fault.
Status sqlite_error(sqlite3* connection);
Status sqlite_error(int code, std::string_view message);

}  // namespace hone::internal
