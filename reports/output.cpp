#include "reports/output.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : (value < 99.95 ? 1 : 0));
}

void write_line(std::FILE* stream, std::string_view line) {
  const std::string text = std::string(line) + '\n';
  std::fwrite(text.data(), 1, text.size(), stream);
}

}  // namespace

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }
void print_line(std::string_view line) { write_line(stdout, line); }

void note(std::string_view line) {
  std::fflush(stdout);
  write_line(stderr, line);
}

Status flush_results() {
  if (std::fflush(stdout) != 0) {
    return failure("can't write to standard output: {}", std::strerror(errno));
  }
  return std::ferror(stdout) == 0 ? Status{} : failure("can't write to standard output");
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    to_right_.push_back(heading.starts_with('>'));
    if (to_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> row) {
  row.resize(to_right_.size());
  rows_.push_back(std::move(row));
}

std::string Table::text() const {
  constexpr std::size_t kWidest = 100;  // One long cell, such as a wide concat, pads no other row.
  std::vector<std::size_t> widths(to_right_.size(), 1);
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() <= kWidest) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::vector<std::string> lines;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += to_right_[i] ? fmt::format("{:>{}}  ", row[i], widths[i])
                           : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return join(lines, "\n");
}

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json Json::object(const std::vector<Field>& fields) {
  Json json;
  json.text_ = "{";
  for (const auto& [name, value] : fields) {
    json.text_ += (json.text_.size() > 1 ? ", " : "") + Json(name).text_ + ": " + value.text_;
  }
  json.text_ += '}';
  return json;
}

Json Json::list(const std::vector<Json>& items) {
  Json json;
  json.text_ = "[";
  for (const Json& item : items)
    json.text_ += (json.text_.size() > 1 ? ",\n  " : "\n  ") + item.text_;
  json.text_ += items.empty() ? "]" : "\n]";
  return json;
}

Json Json::row(const std::vector<Json>& items) {
  Json json;
  json.text_ = "[";
  for (const Json& item : items)
    json.text_.append(json.text_.size() > 1 ? "," : "").append(item.text_);
  json.text_ += ']';
  return json;
}

Json Json::microseconds(double seconds) {
  Json json;
  if (seconds > 0 && std::isfinite(seconds)) {
    json.text_ = seconds < 1e-3 ? fmt::format("{:.4g}", seconds * 1e6)
                                : fmt::format("{:.0f}", seconds * 1e6);
  }
  return json;
}

std::string format_date(Index microseconds) {
  const std::time_t seconds = microseconds / 1'000'000;
  std::tm parts{};
  std::array<char, 40> text{};
  gmtime_r(&seconds, &parts);
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

std::string printable(std::string_view text) {
  std::string line = nlohmann::json::parse(Json(text).text()).get<std::string>();
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return line;
}

std::string shell_quote(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:,=+@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && text[0] != '=' && std::ranges::all_of(text, is_plain))
    return std::string(text);
  return "'" + boost::replace_all_copy(std::string(text), "'", "'\\''") + "'";
}

std::string format_seconds(double seconds) {
  if (seconds < 999.5e-6) return three_digits(seconds * 1e6) + " us";
  if (seconds < 999.5e-3) return three_digits(seconds * 1e3) + " ms";
  return three_digits(seconds) + " s";
}

std::string format_bytes(Index bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = bytes / 1024.0;
  for (const char* unit : {" KiB", " MiB"}) {
    if (size < 1024) return three_digits(size) + unit;
    size /= 1024;
  }
  return three_digits(size) + " GiB";
}

std::string format_rate(const Problem& problem, double seconds) {
  return problem.flops() > 0 ? three_digits(problem.flops() / seconds / 1e9) + " GFLOP/s"
                             : three_digits(problem.bytes() / seconds / 1e9) + " GB/s";
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace hone::internal
