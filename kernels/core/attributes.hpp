// An operator declares its attributes as data. Parsing, defaults, range checks and the canonical
// spelling all follow from the declaration.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/core/expression.hpp"
#include "kernels/core/tensor.hpp"

namespace hone::internal {

struct Attribute {
  // Those before `word` are whole numbers.
  enum class Kind {
    integer,     // 3
    pair,        // 3 or 3x5, height first
    padding,     // 1, 1x2 or top x left x bottom x right
    list,        // 1x64x56x56, up to kMaxRank numbers
    lists,       // 1x2x3+1x4x3
    word,        // one of `words`
    real,        // 0.1, or one of `words`: inf, -inf or nan
    words,       // f32+bool, each one of `words`
    expression,  // x*sigmoid(y)
    activation,  // an expression, `none` for x, `f` for f(x), or one of `words`
  };

  std::string_view name;
  Kind kind = Kind::integer;
  std::string_view fallback;  // The default, spelt canonically. Empty if the attribute is required.
  Index minimum = 1;          // Of each number.
  std::vector<std::string_view> words;
};

// The values of one problem's attributes. The getters take the name of a declared attribute of
// their kind.
class Attributes {
 public:
  using Value = std::variant<std::vector<Shape>, std::string_view, float,
                             std::vector<std::string_view>, Expression>;

  // Every attribute starts at its default. `declared` must outlive this.
  explicit Attributes(std::span<const Attribute> declared);

  Status set(std::string_view name, std::string_view text);
  void set(std::string_view name, Index value);
  void set(std::string_view name, const Shape& list);
  void set(std::string_view name, const Expression& expression);

  // Fails if a required attribute was not set.
  Status check_complete() const;

  bool declares(std::string_view name) const;
  bool is_default(std::string_view name) const;

  Index integer(std::string_view name) const { return list(name)[0]; }
  Size2 pair(std::string_view name) const;
  Padding padding(std::string_view name) const;
  const Shape& list(std::string_view name) const { return lists(name)[0]; }
  const std::vector<Shape>& lists(std::string_view name) const;
  std::string_view word(std::string_view name) const;
  float real(std::string_view name) const;
  const std::vector<std::string_view>& words(std::string_view name) const;
  const Expression& expression(std::string_view name) const;
  bool is_word(std::string_view name) const;  // An activation may be one.

  // The canonical spelling of one value.
  std::string text(std::string_view name) const;

  // " name=value" for each attribute that is not at its default, in the declared order.
  std::string canonical() const;

  std::span<const Attribute> declared() const { return declared_; }

 private:
  std::size_t position(std::string_view name) const;

  std::span<const Attribute> declared_;
  std::vector<Value> values_;
};

}  // namespace hone::internal
