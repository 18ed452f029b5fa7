// What marks a file as a hone database, and the seal on a file that travels.
//
// A snapshot has one row in `seal`: a checksum of the file's bytes, taken with kBlankSeal in the
// checksum's own place. So it stays a plain SQLite file, and any change to it is caught.
// A package's seal stops where its weights begin, as each of those is checked when it is read.
#pragma once

#include <string>
#include <string_view>

#include "results/connection.hpp"

namespace hone::internal {

inline constexpr int kApplicationId = 0x686f6e65;  // "hone"
inline constexpr int kFormat = 3;
inline constexpr int kExportFormat = 2;  // Of exports and packages, which need no later table.
inline constexpr int kPackageFormat = 1;
inline constexpr int kBusyMilliseconds = 60'000;  // How long to wait for another's transaction.
inline constexpr std::string_view kBlankSeal = "seal:????????????????";

// The first `limit` bytes of a connection's file, read past SQLite's locks and logs.
Result<std::string> file_bytes(sqlite3* connection, std::size_t limit = std::string::npos);

// Refuses a file that is foreign, of a newer format, or sealed and changed since. The first two are
// refused by their header, before SQLite can recover them or put a log beside them.
Status check_file(sqlite3* connection);

bool is_package(sqlite3* connection);

// Fills in the blank seal of a serialised database, for its first `limit` bytes.
void seal(std::string& bytes, std::size_t limit = std::string::npos);

}  // namespace hone::internal
