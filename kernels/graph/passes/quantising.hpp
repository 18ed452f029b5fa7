// The importer writes QuantizeLinear and DequantizeLinear as pointwise steps of three inputs: the
// tensor, the scale and the zero point. These are what passes make of them.
#pragma once

#include <optional>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// Between f32 and bytes.
bool is_quantise(const Step& step);
bool is_dequantise(const Step& step);

// One scale and one zero point for a whole tensor of bytes.
struct Affine {
  // Nothing unless the step has one scale, which is a positive constant, and one zero point.
  static std::optional<Affine> of(const Graph& graph, const Step& step);

  // Only with a constant zero point.
  double real_of(double byte) const;
  double byte_of(double real) const;

  DataType dtype = DataType::u8;
  float scale = 1;
  TensorId zero_tensor = kNoTensor;
  std::optional<float> zero_point;  // Unless it depends on data.
};

// A tensor of reals that these bytes stand for.
struct Dequantised {
  TensorId bytes = kNoTensor;
  Affine affine;
};

// The values of a constant. Empty if it isn't one, or can't be loaded.
std::vector<float> constant_values(const Tensor& tensor);
TensorId add_constant(Graph& graph, DataType dtype, const std::vector<float>& values);

// `step`, a float product of `input` with dequantised weights, as an integer one that gives f32. It
// may add steps that give its constants. `writers` has places in Graph::steps.
struct IntegerStep {
  Step step;
  bool is_unscaled = false;  // Its outputs are its sums.
};
std::optional<IntegerStep> integer_product_of(Graph& graph, std::span<const Index> writers,
                                              const Step& step, const Dequantised& input);

}  // namespace hone::internal
