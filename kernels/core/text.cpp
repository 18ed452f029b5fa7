#include "kernels/core/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

namespace hone::internal {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_joiner(char c) { return c == '=' || c == ',' || c == '+'; }

// Lower case, with one space between words and none around a joiner.
std::string tidy(std::string_view line) {
  std::string text;
  bool after_space = false;
  for (const char c : line) {
    if (!is_space(c)) {
      if (after_space && !text.empty() && !is_joiner(c) && !is_joiner(text.back())) text += ' ';
      text += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    after_space = is_space(c);
  }
  return text;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<float> parse_float(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  float value = 0;
  if (stream >> value && stream.eof() && std::isfinite(value)) return value == 0 ? 0.0F : value;
  return std::nullopt;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string quoted = "'";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    quoted += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return quoted + (text.size() > kLongest ? "...'" : "'");
}

Result<Phrase> parse_phrase(std::string_view line) {
  const std::string text = tidy(line);
  const std::vector<std::string_view> words = split(text, ' ');
  Phrase phrase{.head = std::string(words[0])};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::vector<std::string_view> sides = split(words[i], '=');
    if (sides.size() != 2 || sides[0].empty() || sides[1].empty()) {
      return bad_input("{} is not of the form name=value", quote(words[i]));
    }
    if (std::ranges::count(phrase.settings, sides[0], &Phrase::Setting::name) > 0) {
      return bad_input("{} is given twice", quote(sides[0]));
    }
    phrase.settings.push_back({std::string(sides[0]), std::string(sides[1])});
  }
  return phrase;
}

}  // namespace hone::internal
