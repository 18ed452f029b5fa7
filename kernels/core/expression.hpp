// A formula of up to three variables, such as `x*sigmoid(y)+1`: what `pointwise` computes, and an
// activation. One that exists is valid and small, whatever text it came from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// In order of how many arguments they take. Conditions give 0 or 1, and take anything but 0 as
// true.
// clang-format off
enum class Operation : std::uint8_t {
  x, y, z, number,
  negate, abs, sign, floor, ceil, round, logical_not, is_nan, is_inf, relu, relu6,
  sqrt, exp, log, erf, tanh, sin, cos, tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh,
  sigmoid, silu, gelu, gelu_tanh, hardswish, hardsigmoid, softplus, mish,
  leaky_relu, elu,
  add, subtract, multiply, divide, min, max, pow, mod, fmod, eq, lt, le,
  logical_and, logical_or, logical_xor,
  where, clip,
};
// clang-format on

constexpr int arity(Operation operation) {
  if (operation <= Operation::number) return 0;
  return operation <= Operation::mish ? 1 : (operation < Operation::where ? 2 : 3);
}

constexpr bool takes_integers(Operation operation) {
  return operation < Operation::sqrt || operation > Operation::elu;
}

// As an expression spells it. Those that it spells with signs have their names in the enum.
std::string_view to_string(Operation operation);

// What one operation means. A NaN passes through all but the conditions, and an activation takes
// its limit at an infinity.
double apply_to_reals(Operation operation, double a, double b = 0, double c = 0);

// Integers wrap round, and a division by zero gives zero.
std::int32_t apply_to_integers(Operation operation, std::int32_t a, std::int32_t b = 0,
                               std::int32_t c = 0);

// Truncates and saturates. A NaN gives zero.
std::int32_t to_integer(double value);

// A value, whose copies share their nodes.
class Expression {
 public:
  static constexpr Index kMostNodes = 64;  // Counted as a tree.
  static constexpr int kVariables = 3;

  struct Node {
    Operation operation = Operation::x;
    double number = 0;  // An f32, or a whole number in the range of i32.
  };

  Expression() = default;  // `x`
  static Result<Expression> parse(std::string_view text);

  std::string text() const;  // Canonical.

  // Each comes after its arguments.
  std::span<const Node> nodes() const;
  Index size() const { return std::ssize(nodes()); }
  bool uses(int variable) const;

  // Substitutes for the first so many variables. Fails past kMostNodes.
  Result<Expression> with(std::span<const Expression> variables) const;

  // Fails if it has a fraction, or a function of reals alone.
  Status check_integral() const;

  // The references. There is a value for each variable that it uses.
  double operator()(std::span<const double> variables) const;
  std::int32_t on_integers(std::span<const std::int32_t> variables) const;

  // The value of the root, where `visit(node, arguments)` gives that of a node.
  template <typename Value, typename Visit>
  Value fold(const Visit& visit) const {
    Value stack[kMostNodes + 2]{};  // A visitor may read three arguments of any node.
    Value* top = stack;
    for (const Node& node : nodes()) {
      top -= arity(node.operation);
      *top = visit(node, static_cast<const Value*>(top));
      ++top;
    }
    return std::move(stack[0]);
  }

 private:
  explicit Expression(std::vector<Node> nodes);

  std::shared_ptr<const std::vector<Node>> nodes_;
};

}  // namespace hone::internal
