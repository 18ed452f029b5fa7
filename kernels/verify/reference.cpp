#include "kernels/verify/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>

#include "kernels/core/rounding.hpp"

namespace hone::internal {
namespace {

// An activation that can magnify an error without limit, unlike those that networks are made of.
bool is_steep(const Activation& activation) {
  return activation.kind == Activation::Kind::general ||
         (activation.kind == Activation::Kind::function &&
          activation.nodes.back().operation < Operation::sigmoid);
}

double usual_share(DataType dtype) { return dtype == DataType::f16 ? 2e-3 : 1e-4; }

}  // namespace

Reference::Reference(const Problem& problem, std::span<const Bytes> outputs,
                     std::optional<double> share) {
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs_.emplace_back(problem.output(i), outputs[i]);
  if (share) set_share(*share);
}

Expected::Expected(Operand operand, std::span<const std::byte> given)
    : operand_(std::move(operand)),
      values_(decode_exactly(given, operand_.dtype)),
      slacks_(values_.size()) {
  for (const double value : values_) {
    if (std::isfinite(value)) scale_ = std::max(scale_, std::abs(value));
  }
  if (is_float(operand_.dtype)) set_share(usual_share(operand_.dtype));
}

Reference::Reference(const Problem& problem, const Operands& operands, double max_products) {
  for (std::size_t i = 0; i < problem.outputs().size(); ++i) {
    outputs_.emplace_back(problem, i, operands, max_products);
  }
}

Expected::Expected(const Problem& problem, std::size_t output, const Operands& operands,
                   double max_products)
    : operand_(problem.output(output)) {
  for (const Operand& earlier : problem.outputs().first(output)) first_ += earlier.elements();
  if (problem.op().moves_data()) {
    exact_ = reference_output(problem, output, operands);
  } else {
    compute_arithmetic(problem, operands, max_products);
  }
}

void Expected::compute_arithmetic(const Problem& problem, const Operands& operands,
                                  double max_products) {
  const ReferenceSums sums(problem, operands);
  const Index count = operand_.elements();
  const double products = problem.flops() / 2;
  // A step that shares no factor with a dimension visits every channel, row and column.
  step_ = std::clamp<Index>(std::ceil(products / max_products), 1, divide_up(count, 1024));
  while (std::gcd(step_, count) != 1) ++step_;
  values_.resize(divide_up(count, step_));
  slacks_.resize(values_.size());

  std::mutex mutex;
  in_parallel(std::ssize(values_), products + 30.0 * count, [&](Index begin, Index end) {
    double scale = 0;
    for (Index i = begin; i < end; ++i) {
      const Sum sum = sums(first_ + logical_index(i * step_));
      values_[i] = sum.value;
      slacks_[i] = static_cast<float>(sum.slack);
      if (!std::isfinite(sum.value + sum.squares + sum.slack)) continue;
      scale = std::max({scale, std::abs(sum.value), std::sqrt(sum.squares)});
      if (const double y = sums.residual(logical_index(i * step_)); std::isfinite(y)) {
        scale = std::max(scale, std::abs(y));
      }
    }
    const std::scoped_lock lock(mutex);
    scale_ = std::max(scale_, scale);
  });
  is_tame_ = !is_byte(operand_.dtype);
  if (!is_float(operand_.dtype)) return;
  set_share(problem.allows_half_math() ? 1e-2 : usual_share(operand_.dtype));
  if (!problem.activation().is_identity()) apply(problem.activation(), sums);
}

void Expected::apply(const Activation& activation, const ReferenceSums& sums) {
  is_tame_ = !is_steep(activation);
  const Index count = std::ssize(values_);
  in_parallel(count, 30.0 * count, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double y = sums.residual(logical_index(i * step_));
      if (is_tame_) {
        values_[i] = activation(values_[i], y);
        continue;
      }
      const Rounded before{values_[i], std::max<double>(tolerance_, slacks_[i])};
      const Rounded after =
          evaluate_rounded(activation.expression(), std::array{before, Rounded{y, 0}});
      values_[i] = after.value;
      slacks_[i] = static_cast<float>(after.error);
    }
  });
  if (!is_tame_) tolerance_ = 0;
}

bool Expected::admits(double got, Index sample) const {
  const double expected = values_[sample];
  double slack = slacks_[sample];
  if (std::isinf(slack) || got == expected) return true;
  if (!std::isfinite(expected)) return std::isnan(expected) && std::isnan(got);
  if (operand_.dtype == DataType::f16) {
    if (std::isinf(got)) return (got > 0 ? expected : -expected) + tolerance_ + slack > 65504;
    slack += std::abs(expected) * 0x1p-10 + slack * 0x1p-10 + 0x1p-24;
  }
  return std::abs(got - expected) <= std::max(tolerance_, slack);
}

Index Expected::logical_index(Index stored) const {
  const Shape& shape = operand_.shape;
  if (shape.size() != 4 || operand_.layout == Layout::nchw) return stored;
  const Index pixels = shape[2] * shape[3];
  const Index pixel = stored / shape[1];
  return (pixel / pixels * shape[1] + stored % shape[1]) * pixels + pixel % pixels;
}

Status Expected::mismatch(Index stored, double got, double expected) const {
  const Coordinates at = coordinates_of(logical_index(stored), operand_.shape);
  std::string place;
  for (std::size_t i = 0; i < operand_.shape.size(); ++i) place += fmt::format("[{}]", at[i]);
  const int digits = is_float(operand_.dtype) ? 7 : 11;
  const double allowed =
      slacks_.empty() ? tolerance_ : std::max<double>(tolerance_, slacks_[stored / step_]);
  return wrong_output("{}{} is {:.{}g}, but should be {:.{}g} to within {:.2g}", operand_.name,
                      place, got, digits, expected, digits, allowed);
}

Result<double> Expected::compare(std::span<const std::byte> output) const {
  const DataType dtype = operand_.dtype;
  const Index size = element_bytes(dtype);
  if (!exact_.empty()) {
    if (std::memcmp(output.data(), exact_.data(), exact_.size()) == 0) return 0.0;
    const Index at = (std::ranges::mismatch(output, exact_).in1 - output.begin()) / size;
    return mismatch(at, decode(output.subspan(at * size, size), dtype)[0],
                    decode(std::span(exact_).subspan(at * size, size), dtype)[0]);
  }
  constexpr Index kPiece = 1 << 14;
  const Index count = std::ssize(output) / size;
  const double plausible = 8 * scale_ + 1;
  double worst = 0;
  Index sample = 0;
  for (Index first = 0; first < count; first += kPiece) {
    const Index length = std::min(kPiece, count - first);
    const std::vector<double> got =
        decode_exactly(output.subspan(first * size, length * size), dtype);
    for (; sample * step_ < first + length; ++sample) {
      const double value = got[sample * step_ - first];
      const double error = std::abs(value - values_[sample]);
      if (!(error <= tolerance_) && !admits(value, sample)) {
        return mismatch(sample * step_, value, values_[sample]);
      }
      if (error <= std::max(tolerance_, 1e-4 * scale_)) worst = std::max(worst, error);
    }
    for (Index i = 0; is_sampled() && is_tame_ && i < length; ++i) {
      if (std::abs(got[i]) <= plausible) continue;
      return wrong_output("element {} of the output's memory is {:.7g}, at a scale of {:.3g}",
                          first + i, got[i], scale_);
    }
  }
  return scale_ > 0 ? worst / scale_ : 0.0;
}

}  // namespace hone::internal
