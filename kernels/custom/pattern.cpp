#include "kernels/custom/pattern.hpp"

#include <algorithm>

#include "kernels/core/letters.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::custom {
namespace {

// Of "1x{c}+{k}x3". A name may have an x of its own.
std::vector<std::string> numbers_in(std::string_view value) {
  std::vector<std::string> parts(1);
  for (bool is_in_name = false; const char c : value) {
    is_in_name = c == '{' || (is_in_name && c != '}');
    if (!is_in_name && (c == 'x' || c == '+')) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

}  // namespace

std::vector<std::string> names_in(std::string_view pattern) {
  std::vector<std::string> names;
  const std::vector<std::string_view> parts = split(pattern, '{');
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::string name(part.substr(0, part.find('}')));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::string filled_in(std::string pattern, std::span<const std::string> names,
                      std::span<const Index> sizes) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string mark = '{' + names[i] + '}';
    for (std::size_t at = 0; (at = pattern.find(mark, at)) != std::string::npos;) {
      pattern.replace(at, mark.size(), std::to_string(sizes[i]));
    }
  }
  return pattern;
}

// The sizes are read off loosely, since the problem that they give is then compared whole.
std::optional<Shape> sizes_matching(const std::string& pattern, std::span<const std::string> names,
                                    const Problem& problem) {
  const Result<Phrase> phrase = parse_phrase(pattern);
  if (!phrase) return std::nullopt;
  Shape sizes(names.size());
  for (const auto& [attribute, value] : phrase->settings) {
    if (!problem.attributes().declares(attribute)) continue;
    const std::vector<std::string> own = numbers_in(problem.attributes().text(attribute));
    for (std::size_t place = 0; const std::string& part : numbers_in(value)) {
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (part != '{' + lower_case(names[i]) + '}') continue;
        sizes[i] = parse_integer(own[place % own.size()]).value_or(0);
      }
      ++place;
    }
  }
  const Result<Problem> filled = parse_problem(filled_in(pattern, names, sizes));
  if (!filled || filled->key() != problem.key()) return std::nullopt;
  return sizes;
}

}  // namespace hone::internal::custom
