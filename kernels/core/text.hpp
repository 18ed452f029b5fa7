// The small text operations that the problem and config syntaxes share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal {

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<float> parse_float(std::string_view text);  // Finite, and never -0.

// A user's text in quotes, for a message: shortened, with bytes that don't print escaped.
std::string quote(std::string_view text);

// A line of the form `head name=value name=value`.
struct Phrase {
  struct Setting {
    std::string name;
    std::string value;
  };
  std::string head;
  std::vector<Setting> settings;
};

// Ignores letter case, and white space around `=`, `,` and `+`. Refuses a name given twice.
Result<Phrase> parse_phrase(std::string_view line);

}  // namespace hone::internal
