// How far a right f32 evaluation of an expression may be from the exact one. No one tolerance can
// say: the last bit of x*y decides floor(x*y), and 1/(x-y) magnifies it without limit.
#pragma once

#include <span>

#include "kernels/core/expression.hpp"

namespace hone::internal {

struct Rounded {
  double value = 0;
  double error = 0;  // Infinity where even a NaN would be right.

  // An exact number, once it is an f32.
  static Rounded of(double value);
};

// It allows each function of reals a few millionths, and each of + - * / its rounding, if any.
Rounded evaluate_rounded(const Expression& expression, std::span<const Rounded> variables);

}  // namespace hone::internal
