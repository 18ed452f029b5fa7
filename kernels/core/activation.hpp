// The function that an arithmetic operator applies to each output, after the bias: any expression
// of x. A conv's or a gemm's may also use y, the residual: one more input, shaped like the output.
#pragma once

#include <array>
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

  // `kind` and the fields after it describe f in f(x+y) and f(x)+y, and otherwise the whole.
  enum class Residual { none, before, after, general };

  Residual residual = Residual::none;
  Kind kind = Kind::none;
  float slope = 0;  // Of leaky_relu below zero.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  std::span<const Expression::Node> nodes;

  // On the CPU, the bytes from an output to its residual. Each run sets it in a copy.
  std::uintptr_t residual_offset = 0;

  void locate_residual(const float* first, const float* first_output) {
    residual_offset =
        reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(first_output);
  }
  const float* residual_of(const float* output) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the two lie in different buffers
    return reinterpret_cast<const float*>(reinterpret_cast<std::uintptr_t>(output) +
                                          residual_offset);
  }

  bool has_residual() const { return residual != Residual::none; }
  bool is_clamp() const { return kind <= Kind::clip && !has_residual(); }
  bool is_identity() const { return kind == Kind::none && !has_residual(); }
};

class Activation : public Epilogue {
 public:
  Activation() = default;
  explicit Activation(Expression expression);

  // None for an operator without the attribute.
  static Activation of(const Attributes& attributes);

  const Expression& expression() const { return expression_; }  // `x` for none.

  // The reference.
  double operator()(double x, double y = 0) const { return expression_(std::array{x, y}); }

 private:
  void classify();

  Expression expression_;
  Expression function_;  // What `nodes` views.
};

// `attributes`, followed by `act` and `slope`.
std::vector<Attribute> with_activation(std::vector<Attribute> attributes);

// Sets `act` and `slope` to the canonical spelling of `expression`.
Status set_activation(Attributes& attributes, const Expression& expression);

// Checks them, and respells them so.
Status settle_activation(Attributes& attributes);

}  // namespace hone::internal
