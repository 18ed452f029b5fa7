#include "kernels/verify/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>

namespace hone::internal {
namespace {

void in_parallel(Index count, double cost, const std::function<void(Index, Index)>& work) {
  const Index parts = cost < 1e6 ? 1 : std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::thread> threads;
  for (Index part = 1; part < parts; ++part) {
    threads.emplace_back(work, count * part / parts, count * (part + 1) / parts);
  }
  work(0, count / parts);
  for (std::thread& thread : threads) thread.join();
}

// From 0 up to 1.
double uniform(std::mt19937_64& random) { return static_cast<double>(random() >> 40) * 0x1p-24; }

Bytes any_bits(const Operand& operand, std::mt19937_64& random) {
  Bytes bytes(operand.bytes());
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t bits = random();
    std::memcpy(&bytes[at], &bits, std::min<std::size_t>(8, bytes.size() - at));
  }
  return bytes;
}

// Unit variance takes outputs to the bends of every activation but relu6's upper one.
Bytes typical_values(const Operand& operand, std::mt19937_64& random) {
  const auto [low, high] = operand.typical.value_or(Operand::Range{-kUnitVariance, kUnitVariance});
  std::vector<float> values(operand.elements());
  for (float& value : values) value = static_cast<float>(low + (high - low) * uniform(random));
  return encode(values, operand.dtype);
}

}  // namespace

Operands random_operands(const Problem& problem, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Operands operands;
  for (const Operand& operand : problem.given()) {
    const bool is_moved = problem.op().moves_data() && !operand.typical;
    operands.push_back(is_moved ? any_bits(operand, random) : typical_values(operand, random));
  }
  return operands;
}

Operands sign_operands(const Problem& problem, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Operands operands;
  for (const Operand& operand : problem.given()) {
    std::vector<float> values(operand.elements());
    for (float& value : values) value = uniform(random) < 0.5 ? -1 : 1;
    operands.push_back(encode(values, operand.dtype));
  }
  return operands;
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
    compute_movement(problem, operands);
  } else {
    compute_arithmetic(problem, operands, max_products);
  }
}

void Expected::compute_movement(const Problem& problem, const Operands& operands) {
  const Gather gather = problem.op().gather(problem);
  const Index size = element_bytes(operand_.dtype);
  const std::vector<std::span<const std::byte>> inputs(operands.begin(), operands.end());
  const Index count = operand_.elements();
  Bytes logical(count * size);
  in_parallel(count, 30.0 * count, [&](Index begin, Index end) {
    gather_elements(gather, inputs, first_ + begin, size,
                    std::span(logical).subspan(begin * size, (end - begin) * size));
  });
  exact_ = to_layout(std::move(logical), operand_.shape, operand_.layout);
}

void Expected::compute_arithmetic(const Problem& problem, const Operands& operands,
                                  double max_products) {
  std::vector<std::vector<float>> values;
  for (const Operand& operand : problem.given()) {
    values.push_back(decode(operands[values.size()], operand.dtype));
    values.back().resize(operand.elements());  // An absent constant is zeros.
  }
  const Index count = operand_.elements();
  const double products = problem.flops() / 2;
  // A step that shares no factor with a dimension visits every channel, row and column.
  step_ = std::clamp<Index>(std::ceil(products / max_products), 1, divide_up(count, 1024));
  while (std::gcd(step_, count) != 1) ++step_;
  values_.resize(divide_up(count, step_));

  const Arithmetic arithmetic = problem.op().arithmetic(problem);
  const Activation activation = problem.activation();
  std::mutex mutex;
  in_parallel(std::ssize(values_), products + 30.0 * count, [&](Index begin, Index end) {
    double scale = 0;
    for (Index i = begin; i < end; ++i) {
      const Sum sum = arithmetic(values, first_ + logical_index(i * step_));
      values_[i] = activation(sum.value);
      scale = std::max({scale, std::abs(sum.value), std::sqrt(sum.squares)});
    }
    const std::scoped_lock lock(mutex);
    scale_ = std::max(scale_, scale);
  });
  tolerance_ = scale_ * (operand_.dtype == DataType::f16 ? 2e-3 : 1e-4);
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
  return wrong_output("output{} is {:.7g}, but should be {:.7g} to within {:.2g}", place, got,
                      expected, tolerance_);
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
    const std::vector<float> got = decode(output.subspan(first * size, length * size), dtype);
    for (; sample * step_ < first + length; ++sample) {
      const double value = got[sample * step_ - first];
      const double error = std::abs(value - values_[sample]);
      if (!(error <= tolerance_)) return mismatch(sample * step_, value, values_[sample]);
      worst = std::max(worst, error);
    }
    for (Index i = 0; is_sampled() && i < length; ++i) {
      if (std::abs(got[i]) <= plausible) continue;
      return wrong_output("element {} of the output's memory is {:.7g}, at a scale of {:.3g}",
                          first + i, got[i], scale_);
    }
  }
  return scale_ > 0 ? worst / scale_ : 0.0;
}

}  // namespace hone::internal
