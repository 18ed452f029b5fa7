// A tensor of the model, as the rules see it, and arithmetic on shapes. These throw a Refusal.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/graph/graph.hpp"
#include "kernels/onnx/numbers.hpp"

namespace hone::internal::importer {

// Constants of up to this many elements are read, and computed, while importing.
inline constexpr Index kSmallConstant = 256;

// One that exists has a shape that passes check_shape().
struct Value {
  Type type = Type::unknown;
  Shape shape;

  // Where its elements are. One of a type that hone lacks has neither.
  TensorId tensor = kNoTensor;
  std::shared_ptr<const Numbers> numbers;  // Of a small constant, or of anything empty.

  bool is_constant = false;                         // It depends on no input's values.
  bool may_be_weights = false;                      // An input, under Options::inputs_are_weights.
  std::shared_ptr<const std::vector<Value>> items;  // Of a sequence.
  std::shared_ptr<const std::string> doubt;         // If not even its shape is known: why.

  Index rank() const { return std::ssize(shape); }
  Index elements() const { return element_count(shape); }
  Index elements(Index first_axis, Index end_axis) const;

  Index axis(Index given) const;         // A negative one counts from the end.
  Shape axes(const Shape& given) const;  // Each once.
  const Value& of_rank(Index least, Index most) const;

  // The same elements in another shape.
  Value as(Shape other) const;
  Value as_rank(Index higher) const;         // With leading axes of 1.
  Value along(Index place, Index of) const;  // All on one axis, in the rank `of`.
  Value around(Index middle) const;          // What is before an axis, the axis, and what is after.
};

using Values = std::vector<Value>;

// Sizes of zero aside, the product is within the limit, so no part of it overflows.
Shape check_shape(const Shape& shape);

Shape broadcast(const Shape& a, const Shape& b);
Shape part_of(const Shape& shape, Index first, Index end);
Shape joined(std::initializer_list<Shape> parts);
Shape counting(Index first, Index end);

// A number as an expression spells it.
std::string literal(Number number);

}  // namespace hone::internal::importer
