// The function that an arithmetic operator applies to each output, after the bias: any expression
// of x.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "kernels/core/attributes.hpp"

namespace hone::internal {

// An activation as microkernels take it: a few words that are free to copy. It lasts as long as the
// Activation that it is a copy of.
struct Epilogue {
  // Up to `clip`, it only keeps x between two bounds. A `function` is one of x alone.
  enum class Kind { none, relu, relu6, clip, leaky_relu, function, general };

  Kind kind = Kind::none;
  float slope = 0;  // Of leaky_relu below zero.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  std::span<const Expression::Node> nodes;

  bool is_clamp() const { return kind <= Kind::clip; }
};

class Activation : public Epilogue {
 public:
  Activation() = default;
  explicit Activation(Expression expression);

  // None for an operator without the attribute.
  static Activation of(const Attributes& attributes);

  const Expression& expression() const { return expression_; }  // `x` for none.

  // The reference.
  double operator()(double value) const { return expression_({&value, 1}); }

 private:
  Expression expression_;
};

// `attributes`, followed by `act` and `slope`.
std::vector<Attribute> with_activation(std::vector<Attribute> attributes);

// Sets `act` and `slope` to the canonical spelling of `expression`, which may use only x.
Status set_activation(Attributes& attributes, const Expression& expression);

// Checks them, and respells them so.
Status settle_activation(Attributes& attributes);

}  // namespace hone::internal
