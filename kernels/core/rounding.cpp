#include "kernels/core/rounding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace hone::internal {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();
constexpr double kLargestFloat = std::numeric_limits<float>::max();
constexpr double kFlushed = 4 * double{std::numeric_limits<float>::min()};

// What an operation adds by itself, to a result of this size.
double own_error(Operation operation, double value, const Rounded* of, bool from_exact) {
  using enum Operation;
  const double size = std::abs(value);
  if (operation == pow) return size * (2e-6 + 2e-7 * std::abs(std::log(size + kFlushed)));
  if (operation == gelu || operation == hardswish || operation == hardsigmoid) {
    return 2e-6 * size + (of[0].value < -20 ? 0 : 5e-7);
  }
  if (operation >= sin && operation <= tan) return 2e-6 * size + 1e-10 * (1 + size * size);
  if (operation >= sigmoid && operation <= mish) return 2e-6 * size + std::min(1e-4 * size, 1e-9);
  if (operation > sqrt && operation <= elu) return 2e-6 * size;
  const bool is_float = from_exact && static_cast<float>(value) == value;
  // A GPU divides and takes roots to within three units in the last place, but hits whole numbers.
  if (operation == divide || operation == sqrt) {
    return is_float && value == std::trunc(value) && size < 1e6 ? 0 : 4e-7 * size;
  }
  const bool rounds = (operation >= add && operation <= multiply) || operation == mod;
  return rounds && !is_float ? 1.2e-7 * size : 0;
}

// Whether trying the ends of the arguments' ranges could miss what lies between them.
bool is_erratic(Operation operation, const Rounded* of) {
  using enum Operation;
  const auto [a, b] = std::array{of[0], of[1]};
  if (operation >= sin && operation <= tan) {
    return a.error > 0.1 || (operation == tan && std::abs(std::cos(a.value)) < 2 * a.error);
  }
  if (operation == eq) return std::abs(a.value - b.value) <= a.error + b.error;
  if (operation == pow) return a.value <= a.error && b.error > 0;
  if (operation != mod && operation != fmod) return false;
  // Where the remainder starts again, it is zero between the ends.
  const double reach = a.error + b.error * std::abs(a.value / b.value);
  return reach > std::abs(b.value) / 4 || std::abs(std::remainder(a.value, b.value)) <= reach;
}

// The most that the errors of the arguments can move the result.
double passed_error(Operation operation, double value, const Rounded* of) {
  std::array<std::array<double, 3>, 3> tried{};
  std::array<int, 3> counts{1, 1, 1};
  for (int i = 0; i < arity(operation); ++i) {
    const auto [middle, error] = of[i];
    if (error == kUnknown) return kUnknown;
    tried[i] = {middle - error, middle + error, 0};
    if (error > 0) counts[i] = std::abs(middle) <= error ? 3 : 2;
  }
  if (is_erratic(operation, of)) return kUnknown;
  double most = 0;
  for (int corner = 0; corner < counts[0] * counts[1] * counts[2]; ++corner) {
    const double other = apply_to_reals(operation, tried[0][corner % counts[0]],
                                        tried[1][corner / counts[0] % counts[1]],
                                        tried[2][corner / counts[0] / counts[1]]);
    if (std::isnan(other) != std::isnan(value)) return kUnknown;
    if (other != value && !std::isnan(value)) most = std::max(most, std::abs(other - value));
  }
  return most;
}

Rounded apply_rounded(Operation operation, const Rounded* of) {
  const double value = apply_to_reals(operation, of[0].value, of[1].value, of[2].value);
  const bool from_exact =
      std::all_of(of, of + arity(operation), [](const Rounded& each) { return each.error == 0; });
  double error = from_exact ? 0 : passed_error(operation, value, of);
  if (!std::isfinite(value)) return {value, error};
  const double size = std::abs(value);
  error += own_error(operation, value, of, from_exact);
  if (size + error > kLargestFloat) {
    return {std::copysign(kUnknown, value), size - error > kLargestFloat ? 0 : kUnknown};
  }
  // What underflows may be zero, and a function that tends to zero may stop just short of it.
  const bool fades = operation >= Operation::sigmoid && operation <= Operation::mish;
  if (fades) return {value, error + 1e-33};
  return {value, size > 0 && size < kFlushed ? error + kFlushed : error};
}

}  // namespace

Rounded Rounded::of(double value) {
  const bool is_float = std::isnan(value) || static_cast<float>(value) == value;
  return {value, is_float ? 0 : 1.2e-7 * std::abs(value)};
}

Rounded evaluate_rounded(const Expression& expression, std::span<const Rounded> variables) {
  return expression.fold<Rounded>([&](const Expression::Node& node, const Rounded* of) {
    if (node.operation < Operation::number) return variables[static_cast<int>(node.operation)];
    if (node.operation == Operation::number) return Rounded::of(node.number);
    return apply_rounded(node.operation, of);
  });
}

}  // namespace hone::internal
