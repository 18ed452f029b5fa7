// The function that an arithmetic operator applies to each output, after the bias.
#pragma once

#include <vector>

#include "kernels/core/attributes.hpp"

namespace hone::internal {

struct Activation {
  enum class Kind { none, relu, relu6, leaky_relu, sigmoid, hardswish };

  Kind kind = Kind::none;
  float slope = 0;  // Of leaky_relu below zero.

  // None for an operator without the attribute.
  static Activation of(const Attributes& attributes);

  // The reference.
  double operator()(double value) const;
};

// `attributes`, followed by `act` and `slope`.
std::vector<Attribute> with_activation(std::vector<Attribute> attributes);

}  // namespace hone::internal
