#include "kernels/graph/references.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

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

DecodedOperands::DecodedOperands(const Problem& problem, const std::vector<Bytes>& logical) {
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
  if (!problem.activation().has_residual()) return;
  const Index last = std::ssize(problem.inputs()) - 1;
  residual_ = std::move(floats_[last]);
  floats_.erase(floats_.begin() + last);
  integers_.erase(integers_.begin() + last);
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
    const Arithmetic arithmetic = problem.op().arithmetic(problem);
    const Activation& activation = problem.activation();
    const DecodedOperands operands(problem, logical);
    in_parallel(count, cost, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const double sum = arithmetic(operands.values(), first + i).value;
        store_element(activation(sum, operands.residual(i)), operand.dtype, &bytes[i * size]);
      }
    });
  }
  return to_layout(std::move(bytes), operand.shape, operand.layout);
}

}  // namespace hone::internal
