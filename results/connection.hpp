// Reading a file that may be hostile, with SQLite's C interface, which is all of it that apps link.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "kernels/core/tensor.hpp"

struct sqlite3;
struct sqlite3_blob;
struct sqlite3_stmt;

namespace hone::internal {

struct SqliteCloser {
  void operator()(sqlite3* connection) const;
  void operator()(sqlite3_blob* blob) const;
  void operator()(sqlite3_stmt* statement) const;
};

// For one thread at a time.
using Connection = std::unique_ptr<sqlite3, SqliteCloser>;

// `path` as SQLite must be given it, since it reads ":memory:" and "file:..." as other things.
std::string literal_path(const std::string& path);

// SQLite's flags to open a file for reading. One whose writer was cut short can't be read until
// its journal has been rolled back, so that one alone may be written.
int flags_to_read(const std::string& path);

// Both only read, and run none of the file's views. The bytes must outlive the connection.
Result<Connection> connect_to_file(const std::string& path);
Result<Connection> connect_to_memory(std::span<const std::byte> bytes);

class Columns {
 public:
  explicit Columns(sqlite3_stmt* row) : row_(row) {}

  bool is_null(int column) const;
  Index integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;

 private:
  sqlite3_stmt* row_;
};

// Stops at the first error of `visit`.
Status for_each_row(sqlite3* connection, const char* query,
                    const std::function<Status(Columns)>& visit);

// Of the first row. Empty if there is none.
Result<std::string> first_text(sqlite3* connection, const char* query);

// The connection's last error: Code::bad_input if the file is at fault.
Status sqlite_error(sqlite3* connection);
Status sqlite_error(int code, std::string_view message);

}  // namespace hone::internal
