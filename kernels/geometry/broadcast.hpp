// An expression of inputs that are broadcast over one output: what the pointwise engines do.
#pragma once

#include <vector>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal {

struct Broadcast {
  Expression expression;
  Activation activation;  // Of the expression's value.
  bool is_real = true;    // The arithmetic is f32, and not i32.

  // For each operand, the inputs first: a copy from it to the output, over the output's axes in the
  // order of its memory. An input's stride is 0 where it repeats.
  std::vector<StridedCopy> walks;

  // Of `pointwise`, or of `add`.
  static Broadcast of(const Problem& problem);
};

bool has_float(std::span<const Operand> operands);

// The strides of an input, stored in `layout`, along each axis of an output of some rank.
Shape broadcast_strides(const Shape& input, Layout layout, std::size_t rank);

}  // namespace hone::internal
