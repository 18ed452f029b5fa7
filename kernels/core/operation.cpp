// What each operation of an expression means.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/core/expression.hpp"

namespace hone::internal {
namespace {

double larger_or_nan(double a, double b) { return a < b || std::isnan(b) ? b : a; }
double smaller_or_nan(double a, double b) { return a > b || std::isnan(b) ? b : a; }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double hard_logistic(double x) { return std::clamp(x / 6 + 0.5, 0.0, 1.0); }
double soft_ramp(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

std::uint32_t wrapped_power(std::int32_t base, std::int32_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::uint32_t power = 1;
  auto square = static_cast<std::uint32_t>(base);
  for (auto rest = static_cast<std::uint32_t>(exponent); rest != 0; rest /= 2, square *= square) {
    if (rest % 2 == 1) power *= square;
  }
  return power;
}

}  // namespace

double apply_to_reals(Operation operation, double a, double b, double c) {
  using enum Operation;
  // clang-format off
  switch (operation) {
    case negate: return -a;
    case abs: return std::abs(a);
    case sign: return a > 0 ? 1 : (a < 0 ? -1 : a);
    case floor: return std::floor(a);
    case ceil: return std::ceil(a);
    case round: return a - std::remainder(std::isinf(a) ? 0 : a, 1.0);  // Halves go to even.
    case logical_not: return a == 0;
    case is_nan: return std::isnan(a);
    case is_inf: return std::isinf(a);
    case relu: return std::max(a, 0.0);
    case relu6: return std::clamp(a, 0.0, 6.0);
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case log: return std::log(a);
    case erf: return std::erf(a);
    case tanh: return std::tanh(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case asinh: return std::asinh(a);
    case acosh: return std::acosh(a);
    case atanh: return std::atanh(a);
    case sigmoid: return logistic(a);
    case silu: return gated(a, logistic(a));
    case gelu: return gated(a, std::erfc(-a / std::numbers::sqrt2) / 2);
    case gelu_tanh: return gated(a, logistic(1.5957691216057308 * a * (1 + 0.044715 * a * a)));
    case hardswish: return gated(a, hard_logistic(a));
    case hardsigmoid: return hard_logistic(a);
    case softplus: return soft_ramp(a);
    case mish: return gated(a, std::tanh(soft_ramp(a)));
    case leaky_relu: return a < 0 ? a * b : a;
    case elu: return a < 0 ? std::expm1(a) * b : a;
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case min: return smaller_or_nan(a, b);
    case max: return larger_or_nan(a, b);
    case pow: return std::pow(a, b);
    case fmod: return std::fmod(a, b);
    case mod: a = std::fmod(a, b); return a != 0 && (a < 0) != (b < 0) ? a + b : a;
    case eq: return a == b;
    case lt: return a < b;
    case le: return a <= b;
    case logical_and: return a != 0 && b != 0;
    case logical_or: return a != 0 || b != 0;
    case logical_xor: return (a != 0) != (b != 0);
    case where: return a != 0 ? b : c;
    case clip: return smaller_or_nan(larger_or_nan(a, b), c);
    default: return a;
  }
  // clang-format on
}

std::int32_t apply_to_integers(Operation operation, std::int32_t a, std::int32_t b,
                               std::int32_t c) {
  using enum Operation;
  if (b == 0 && (operation == divide || operation == mod || operation == fmod)) return 0;
  if (operation == multiply) return static_cast<std::int32_t>(Index{a} * b);
  if (operation == pow) return static_cast<std::int32_t>(wrapped_power(a, b));
  // A double holds every other result exactly, or near enough to truncate.
  return static_cast<std::int32_t>(static_cast<Index>(apply_to_reals(operation, a, b, c)));
}

std::int32_t to_integer(double value) {
  return std::isnan(value) ? 0 : static_cast<std::int32_t>(std::clamp(value, -0x1p31, 0x1p31 - 1));
}

}  // namespace hone::internal
