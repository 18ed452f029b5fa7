// A config is a variant and a value for each of its parameters: `winograd tile=4 threads=2`.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// A whole number, or a word.
struct Value {
  Index number = 0;
  std::string word;

  template <std::integral Integer>
  Value(Integer value) : number(static_cast<Index>(value)) {}
  Value(const char* text) : word(text) {}
  Value(std::string text) : word(std::move(text)) {}

  // As a config spells it, in lower case.
  static Value of(const std::string& text);

  bool is_number() const { return word.empty(); }
  std::string text() const { return is_number() ? std::to_string(number) : word; }
  bool operator==(const Value&) const = default;
};

struct Config {
  struct Parameter {
    std::string name;
    Value value;
    bool operator==(const Parameter&) const = default;
  };

  std::string variant;
  std::vector<Parameter> parameters;

  // Checks the syntax alone. Candidates::check says whether the config is legal.
  static Result<Config> parse(std::string_view line);
  std::string text() const;

  const Value* find(std::string_view name) const;

  // Zero, or empty, for a parameter that the config lacks.
  Index number(std::string_view name) const;
  std::string_view word(std::string_view name) const;

  bool operator==(const Config&) const = default;
};

}  // namespace hone::internal
