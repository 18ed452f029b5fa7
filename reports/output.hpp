// Results go to standard output; progress and warnings go to standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/problem.hpp"

namespace hone::internal {

// A result that could not be written is reported when the command ends.
void print(std::string_view text);

// Each adds the newline.
void print_line(std::string_view line);
void note(std::string_view line);

Status flush_results();

class Table {
 public:
  // A heading that starts with '>' is aligned to the right, with its column.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> row);
  std::string text() const;
  void print() const { print_line(text()); }

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

// JSON that is only ever written, as text. Bytes that are not UTF-8 are replaced, and a number that
// is not finite is null.
class Json {
 public:
  using Field = std::pair<std::string_view, Json>;

  Json() = default;  // null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double number);
  template <std::integral Integer>
  Json(Integer number) : text_(std::to_string(number)) {}

  static Json object(const std::vector<Field>& fields);
  static Json list(const std::vector<Json>& items);  // One item a line.

  static Json row(const std::vector<Json>& items);  // All on one.

  // With four significant digits. Null for zero.
  static Json microseconds(double seconds);

  const std::string& text() const { return text_; }
  void print() const { print_line(text_); }

 private:
  std::string text_ = "null";
};

// With three significant digits: "1.25 ms", "3.50 MiB".
std::string format_seconds(double seconds);
std::string format_bytes(Index bytes);

// "97.1 GFLOP/s", or "12.4 GB/s" for data movement.
std::string format_rate(const Problem& problem, double seconds);

// "2026-01-31T02:00:00Z", from microseconds since 1970.
std::string format_date(Index microseconds);

// As one line of valid UTF-8, with spaces in place of control characters.
std::string printable(std::string_view text);

// As one word to a POSIX shell.
std::string shell_quote(std::string_view text);

// "1 node", "3 nodes".
std::string counted(Index count, std::string_view noun);

}  // namespace hone::internal
