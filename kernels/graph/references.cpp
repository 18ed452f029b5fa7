#include "kernels/graph/references.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <future>
#include <thread>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal {
namespace {

// A float would round those past 2^24.
std::int32_t wide_integer_at(const Bytes& bytes, DataType dtype, Index index) {
  std::int64_t wide = 0;
  std::memcpy(&wide, &bytes[index * element_bytes(dtype)], element_bytes(dtype));
  return dtype == DataType::i32 ? static_cast<std::int32_t>(wide)
                                : to_integer(static_cast<double>(wide));
}

void store_element(double value, DataType dtype, std::byte* element) {
  const auto real = static_cast<float>(value);
  const std::int64_t bits = dtype == DataType::f16 ? to_half(real) : to_integer(value);
  std::memcpy(element, dtype == DataType::f32 ? static_cast<const void*>(&real) : &bits,
              element_bytes(dtype));
}

constexpr double kRequantisingError = 1e-6;  // Of doing it in f32.

// What `rounded` makes of a real number. Within its slack of a tie, that may go either way.
template <typename Rounded>
Sum beside_ties(const Sum& real, const Rounded& rounded) {
  Sum result = rounded(real.value);
  for (const double side : {-1, 1}) {
    const Sum other = rounded(real.value + side * real.slack);
    result.slack = std::max(result.slack, std::abs(other.value - result.value) + other.slack);
  }
  return result;
}

}  // namespace

void in_parallel(Index count, double cost, const std::function<void(Index, Index)>& work) {
  const Index parts = cost < 1e6 ? 1 : std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::future<void>> others;  // Where no thread can start, a part waits its turn.
  for (Index part = 1; part < parts; ++part) {
    others.push_back(std::async(work, count * part / parts, count * (part + 1) / parts));
  }
  work(0, count / parts);
  for (std::future<void>& other : others) other.get();
}

ReferenceSums::ReferenceSums(const Problem& problem, const std::vector<Bytes>& logical)
    : arithmetic_(problem.op().arithmetic(problem)), output_(problem.output()) {
  for (const Operand& operand : problem.given()) {
    const Bytes& bytes = logical[floats_.size()];
    floats_.push_back(decode(bytes, operand.dtype));
    floats_.back().resize(operand.elements());
    std::vector<std::int32_t>& integers = integers_.emplace_back();
    if (is_float(operand.dtype) || element_bytes(operand.dtype) == 1) continue;
    integers.resize(bytes.size() / element_bytes(operand.dtype));
    for (Index i = 0; i < std::ssize(integers); ++i)
      integers[i] = wide_integer_at(bytes, operand.dtype, i);
  }
  if (problem.is_quantised() && !problem.constants().empty()) dequantise(problem);
  if (problem.activation().has_residual()) residual_ = take_input(std::ssize(problem.inputs()) - 1);
}

std::vector<float> ReferenceSums::take_input(Index input) {
  std::vector<float> values = std::move(floats_[input]);
  floats_.erase(floats_.begin() + input);
  integers_.erase(integers_.begin() + input);
  return values;
}

// The operands become those of the float form, but stay whole numbers, so that its sums are exact.
void ReferenceSums::dequantise(const Problem& problem) {
  const std::size_t inputs = problem.inputs().size();
  const Quantisation& q = quantisation_.emplace(
      Quantisation::of(problem, [&](std::size_t index) { return floats_[inputs + index]; }));
  for (std::size_t i = 0; i < inputs; ++i) {
    for (float& value : floats_[i])
      value -= static_cast<float>(lowest_byte(problem.input(i).dtype));
  }
  if (q.sum) residual_ = take_input(1);
  if (problem.op().name == "add") return;
  const float zero_point = q.zero_point ? static_cast<float>(*q.zero_point) : take_input(1)[0];
  for (float& value : floats_[0]) value -= zero_point;
  if (q.offsets.empty()) return;
  std::ranges::fill(floats_[1 + kBias], 0);
  const Convolution c = Convolution::of(problem);
  for (Index channel = 0; channel < std::ssize(q.weight_zero_points); ++channel) {
    for (Index term = 0; term < c.terms(); ++term) {
      floats_[1 + kWeights][c.weight_index(channel / c.group_outputs(), channel % c.group_outputs(),
                                           term / c.kernel.area(), term % c.kernel.area())] -=
          static_cast<float>(q.weight_zero_points[channel]);
    }
  }
}

Sum ReferenceSums::operator()(Index output) const {
  if (!quantisation_ || output_.dtype == DataType::i32) {
    return arithmetic_({floats_, integers_}, output);
  }
  const Quantisation& q = *quantisation_;
  if (q.factors.empty()) return added(*q.sum, floats_[0][output], output);
  const Sum sum = arithmetic_({floats_, integers_}, output);
  const Index channel = q.offsets.empty() ? 0 : coordinates_of(output, output_.shape)[1];
  const double factor = q.factors[channel];
  const double offset = q.offsets.empty() ? 0 : q.offsets[channel];
  const Sum real{sum.value * factor + offset, sum.squares * factor * factor,
                 kRequantisingError * (std::abs(sum.value * factor) + std::abs(offset))};
  if (!is_byte(output_.dtype)) return real;
  return beside_ties(real, [&](double steps) {
    const int byte = q.table.empty() ? q.rounding(steps) : q.table[q.rounding(steps)];
    return q.sum ? added(*q.sum, byte, output) : Sum{1.0 * byte + lowest_byte(output_.dtype)};
  });
}

Sum ReferenceSums::added(const ByteSum& sum, double x, Index output) const {
  const double first = x * sum.factors[0];
  const double second = double{residual_[output]} * sum.factors[1];
  const double size = std::abs(first) + std::abs(second) + std::abs(sum.offset);
  return beside_ties(
      {first + second + sum.offset, 0, kRequantisingError * size},
      [&](double steps) { return Sum{1.0 * sum.rounding(steps) + lowest_byte(output_.dtype)}; });
}

Bytes reference_output(const Problem& problem, std::size_t output,
                       const std::vector<Bytes>& logical) {
  const Operand& operand = problem.output(output);
  const Index size = element_bytes(operand.dtype);
  const Index count = operand.elements();
  const double cost = problem.flops() / 2 + 30.0 * count;
  Index first = 0;
  for (const Operand& earlier : problem.outputs().first(output)) first += earlier.elements();
  Bytes bytes(count * size);
  if (problem.op().moves_data()) {
    const Gather gather = problem.op().gather(problem);
    const std::vector<std::span<const std::byte>> inputs(logical.begin(), logical.end());
    in_parallel(count, cost, [&](Index begin, Index end) {
      gather_elements(gather, inputs, first + begin, size,
                      std::span(bytes).subspan(begin * size, (end - begin) * size));
    });
  } else {
    const Activation activation = is_float(operand.dtype) ? problem.activation() : Activation();
    const ReferenceSums sums(problem, logical);
    in_parallel(count, cost, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        store_element(activation(sums(first + i).value, sums.residual(i)), operand.dtype,
                      &bytes[i * size]);
      }
    });
  }
  return to_layout(std::move(bytes), operand.shape, operand.layout);
}

}  // namespace hone::internal
