#include "kernels/core/variant.hpp"

#include <cstring>

namespace hone::internal {
namespace {

std::vector<float> as_floats(std::span<const std::byte> bytes, DataType dtype) {
  std::vector<float> values(bytes.size() / element_bytes(dtype));
  if (dtype == DataType::f32) {
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, &bytes[2 * i], 2);
    values[i] = from_half(bits);
  }
  return values;
}

}  // namespace

std::vector<float> weights_as_floats(const Problem& problem, const Weights& weights) {
  return as_floats(weights.weights, problem.dtype());
}

std::vector<float> bias_as_floats(const Problem& problem, const Weights& weights) {
  if (weights.bias.empty()) return std::vector<float>(element_count(problem.signature().bias));
  return as_floats(weights.bias, problem.dtype());
}

}  // namespace hone::internal
