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

// `shape_value` takes a number in [-1, 1) and whether it is for a weight.
template <typename ShapeValue>
Operands drawn_operands(const Problem& problem, std::uint64_t seed, ShapeValue shape_value) {
  std::mt19937_64 random(seed);
  Operands operands;
  for (const Shape& shape : problem.operands()) {
    const bool is_weight = operands.size() == problem.inputs().size();
    std::vector<float> values(element_count(shape));
    for (float& value : values) {
      value = shape_value(static_cast<float>(static_cast<Index>(random() >> 40)) * 0x1p-23F - 1,
                          is_weight);
    }
    operands.push_back(encode(values, problem.dtype()));
  }
  return operands;
}

}  // namespace

Operands random_operands(const Problem& problem, std::uint64_t seed) {
  if (problem.op().moves_data()) {
    std::mt19937_64 random(seed);
    Operands operands;
    for (const Shape& shape : problem.operands()) {
      Bytes& bytes = operands.emplace_back(problem.bytes_of(shape));
      for (std::size_t at = 0; at < bytes.size(); at += 8) {
        const std::uint64_t bits = random();
        std::memcpy(&bytes[at], &bits, std::min<std::size_t>(8, bytes.size() - at));
      }
    }
    return operands;
  }
  // Unit variance, so that outputs reach the bends of every activation but relu6's upper one.
  const float unit = std::sqrt(3.0F);
  const float weight = unit / std::sqrt(static_cast<float>(problem.signature().terms));
  return drawn_operands(problem, seed, [&](float value, bool is_weight) {
    return value * (is_weight ? weight : unit);
  });
}

Operands sign_operands(const Problem& problem, std::uint64_t seed) {
  return drawn_operands(problem, seed, [](float value, bool) { return value < 0 ? -1.0F : 1.0F; });
}

Reference::Reference(const Problem& problem, const Operands& operands, double max_products)
    : problem_(problem) {
  if (problem.op().moves_data()) {
    compute_movement(operands);
  } else {
    compute_arithmetic(operands, max_products);
  }
}

void Reference::compute_movement(const Operands& operands) {
  const Gather gather = problem_.op().gather(problem_);
  const Index size = element_bytes(problem_.dtype());
  const Bytes one = encode(std::array{1.0F}, problem_.dtype());
  const Index count = element_count(problem_.output());
  Bytes logical(count * size);
  in_parallel(count, 30.0 * count, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const auto [input, index] = gather(i);
      if (input == Origin::kZero) continue;
      std::memcpy(&logical[i * size],
                  input == Origin::kOne ? one.data() : &operands[input][index * size], size);
    }
  });
  exact_ = to_layout(std::move(logical), problem_.output(), problem_.layout());
}

void Reference::compute_arithmetic(const Operands& operands, double max_products) {
  std::vector<std::vector<float>> values;
  for (const Shape& shape : problem_.operands()) {
    values.push_back(decode(operands[values.size()], problem_.dtype()));
    values.back().resize(element_count(shape));  // An absent bias is zeros.
  }
  const Index count = element_count(problem_.output());
  const double products = problem_.flops() / 2;
  // A step that shares no factor with a dimension visits every channel, row and column.
  step_ = std::clamp<Index>(std::ceil(products / max_products), 1, divide_up(count, 1024));
  while (std::gcd(step_, count) != 1) ++step_;
  values_.resize(divide_up(count, step_));

  const Arithmetic arithmetic = problem_.op().arithmetic(problem_);
  const Activation activation = problem_.activation();
  std::mutex mutex;
  in_parallel(std::ssize(values_), products + 30.0 * count, [&](Index begin, Index end) {
    double scale = 0;
    for (Index i = begin; i < end; ++i) {
      const Sum sum = arithmetic(values, logical_index(i * step_));
      values_[i] = activation(sum.value);
      scale = std::max({scale, std::abs(sum.value), std::sqrt(sum.squares)});
    }
    const std::scoped_lock lock(mutex);
    scale_ = std::max(scale_, scale);
  });
  tolerance_ = scale_ * (problem_.dtype() == DataType::f16 ? 2e-3 : 1e-4);
}

Index Reference::logical_index(Index stored) const {
  const Shape& shape = problem_.output();
  if (shape.size() != 4 || problem_.layout() == Layout::nchw) return stored;
  const Index pixels = shape[2] * shape[3];
  const Index pixel = stored / shape[1];
  return (pixel / pixels * shape[1] + stored % shape[1]) * pixels + pixel % pixels;
}

Status Reference::mismatch(Index stored, double got, double expected) const {
  const Coordinates at = coordinates_of(logical_index(stored), problem_.output());
  std::string place;
  for (std::size_t i = 0; i < problem_.output().size(); ++i) place += fmt::format("[{}]", at[i]);
  return wrong_output("output{} is {:.7g}, but should be {:.7g} to within {:.2g}", place, got,
                      expected, tolerance_);
}

Result<double> Reference::compare(std::span<const std::byte> output) const {
  const DataType dtype = problem_.dtype();
  const Index size = element_bytes(dtype);
  if (problem_.op().moves_data()) {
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
