#include "kernels/core/attributes.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

using Kind = Attribute::Kind;

std::string_view expected_form(Kind kind) {
  switch (kind) {
    case Kind::integer:
      return "a whole number";
    case Kind::pair:
      return "one whole number, or two as HxW";
    case Kind::padding:
      return "one whole number, HxW, or top x left x bottom x right";
    case Kind::lists:
      return "shapes joined by +, such as 1x3x8x8+1x5x8x8";
    default:
      return "whole numbers joined by x, such as 1x64x56x56";
  }
}

// Pairs and paddings come back in their shortest spelling, so that equal values compare equal.
Result<Shape> parse_numbers(const Attribute& attribute, std::string_view text) {
  const auto malformed = [&] {
    return bad_input("{} is {}, but takes {}", attribute.name, quote(text),
                     expected_form(attribute.kind));
  };
  Shape numbers;
  for (const std::string_view part : split(text, 'x')) {
    const std::optional<Index> number = parse_integer(part);
    const bool digits = !part.empty() && part.find_first_not_of("0123456789") == part.npos;
    if (!number && !digits) return malformed();
    if (!number || *number > kMaxElements) {
      return bad_input("{}: {} is past the limit of {}", attribute.name, quote(part), kMaxElements);
    }
    if (*number < attribute.minimum) {
      return bad_input("{} is {}, but its numbers must be at least {}", attribute.name, quote(text),
                       attribute.minimum);
    }
    numbers.push_back(*number);
  }
  const std::size_t count = numbers.size();
  if (attribute.kind == Kind::list || attribute.kind == Kind::lists) {
    if (count <= kMaxRank) return numbers;
    return bad_input("{} has rank {}, past the limit of {}", attribute.name, count, kMaxRank);
  }
  const std::size_t most =
      attribute.kind == Kind::padding ? 4 : (attribute.kind == Kind::pair ? 2 : 1);
  if (count > most || count == 3) return malformed();
  if (count == 4 && numbers[0] == numbers[2] && numbers[1] == numbers[3]) numbers.resize(2);
  if (numbers.size() == 2 && numbers[0] == numbers[1]) numbers.resize(1);
  return numbers;
}

Result<std::string_view> parse_word(const Attribute& attribute, std::string_view text) {
  const auto word = std::ranges::find(attribute.words, text);
  if (word != attribute.words.end()) return *word;
  return bad_input("{} {} is not one of {}", attribute.name, quote(text),
                   join({attribute.words.begin(), attribute.words.end()}, ", "));
}

Result<float> parse_real(const Attribute& attribute, std::string_view text) {
  if (std::ranges::count(attribute.words, text) > 0) return std::stof(std::string(text));
  if (const std::optional<float> value = parse_float(text)) return *value;
  return bad_input("{} is {}, but takes a number such as 0.1", attribute.name, quote(text));
}

Result<Expression> parse_expression(const Attribute& attribute, std::string_view text) {
  if (attribute.kind == Kind::activation) {
    if (text == "none") return Expression();
    if (text.find_first_of("(+-*/") == text.npos) {
      if (Result<Expression> call = Expression::parse(std::string(text) + "(x)")) return call;
    }
  }
  Result<Expression> expression = Expression::parse(text);
  if (expression) return expression;
  return expression.status().at(fmt::format("{} {}", attribute.name, quote(text)));
}

std::string activation_text(const Expression& expression) {
  const std::string text = expression.text();
  if (text == "x") return "none";
  return expression.size() == 2 && text.ends_with("(x)") ? text.substr(0, text.size() - 3) : text;
}

Status parse_value(const Attribute& attribute, std::string_view text, Attributes::Value& value) {
  if (attribute.kind == Kind::word ||
      (attribute.kind == Kind::activation && std::ranges::count(attribute.words, text) > 0)) {
    HONE_ASSIGN(value, parse_word(attribute, text));
  } else if (attribute.kind == Kind::words) {
    std::vector<std::string_view> words;
    for (const std::string_view part : split(text, '+')) {
      HONE_ASSIGN(words.emplace_back(), parse_word(attribute, part));
    }
    value = std::move(words);
  } else if (attribute.kind == Kind::expression || attribute.kind == Kind::activation) {
    HONE_ASSIGN(value, parse_expression(attribute, text));
  } else if (attribute.kind == Kind::real) {
    HONE_ASSIGN(value, parse_real(attribute, text));
  } else {
    std::vector<Shape> lists;
    for (const std::string_view part :
         attribute.kind == Kind::lists ? split(text, '+') : std::vector{text}) {
      HONE_ASSIGN(lists.emplace_back(), parse_numbers(attribute, part));
    }
    value = std::move(lists);
  }
  return {};
}

}  // namespace

Attributes::Attributes(std::span<const Attribute> declared)
    : declared_(declared), values_(declared.size()) {
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].fallback.empty()) continue;
    static_cast<void>(parse_value(declared[i], declared[i].fallback, values_[i]));
  }
}

std::size_t Attributes::position(std::string_view name) const {
  return std::ranges::find(declared_, name, &Attribute::name) - declared_.begin();
}

bool Attributes::declares(std::string_view name) const { return position(name) < declared_.size(); }

Status Attributes::set(std::string_view name, std::string_view text) {
  if (!declares(name)) {
    std::string names;
    for (const Attribute& attribute : declared_) names += fmt::format("{}, ", attribute.name);
    return bad_input("unknown attribute {}; it takes {}layout, dtype and count", quote(name),
                     names);
  }
  return parse_value(declared_[position(name)], text, values_[position(name)]);
}

void Attributes::set(std::string_view name, Index value) {
  values_[position(name)] = std::vector<Shape>{{value}};
}

void Attributes::set(std::string_view name, const Shape& list) {
  values_[position(name)] = std::vector<Shape>{list};
}

void Attributes::set(std::string_view name, const Expression& expression) {
  values_[position(name)] = expression;
}

Status Attributes::check_complete() const {
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    const auto* lists = std::get_if<std::vector<Shape>>(&values_[i]);
    if (lists != nullptr && lists->empty())
      return bad_input("the attribute {} is missing", declared_[i].name);
  }
  return {};
}

bool Attributes::is_default(std::string_view name) const {
  return text(name) == declared_[position(name)].fallback;
}

Size2 Attributes::pair(std::string_view name) const {
  return {list(name).front(), list(name).back()};
}

Padding Attributes::padding(std::string_view name) const {
  const Shape& sides = list(name);
  const std::size_t count = sides.size();
  return {sides[0], sides[1 % count], sides[2 % count], sides[3 % count]};
}

const std::vector<Shape>& Attributes::lists(std::string_view name) const {
  return std::get<std::vector<Shape>>(values_[position(name)]);
}

std::string_view Attributes::word(std::string_view name) const {
  return std::get<std::string_view>(values_[position(name)]);
}

float Attributes::real(std::string_view name) const {
  return std::get<float>(values_[position(name)]);
}

const std::vector<std::string_view>& Attributes::words(std::string_view name) const {
  return std::get<std::vector<std::string_view>>(values_[position(name)]);
}

const Expression& Attributes::expression(std::string_view name) const {
  return std::get<Expression>(values_[position(name)]);
}

bool Attributes::is_word(std::string_view name) const {
  return std::holds_alternative<std::string_view>(values_[position(name)]);
}

std::string Attributes::text(std::string_view name) const {
  const Kind kind = declared_[position(name)].kind;
  if (is_word(name)) return std::string(word(name));
  if (kind == Kind::words) return join({words(name).begin(), words(name).end()}, "+");
  if (kind == Kind::expression) return expression(name).text();
  if (kind == Kind::activation) return activation_text(expression(name));
  if (kind == Kind::real) return fmt::format("{}", real(name));
  std::vector<std::string> parts;
  for (const Shape& numbers : lists(name)) parts.push_back(to_string(numbers));
  return join(parts, "+");
}

std::string Attributes::canonical() const {
  std::string line;
  for (const Attribute& attribute : declared_) {
    const std::string value = text(attribute.name);
    if (value != attribute.fallback) line += fmt::format(" {}={}", attribute.name, value);
  }
  return line;
}

}  // namespace hone::internal
