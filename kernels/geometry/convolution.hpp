// The geometry that conv, deconv and im2col share. A gemm is one too: m pixels in a row, in NHWC,
// under a 1x1 kernel. So is a matmul: m images of one pixel, with a group for each matrix.
#pragma once

#include <algorithm>

#include "kernels/core/half_math.hpp"
#include "kernels/core/variant.hpp"

namespace hone::internal {

struct Convolution {
  Index batch = 1;
  Index channels = 1;
  Index out_channels = 1;
  Index groups = 1;
  Size2 input;
  Size2 output;
  Size2 kernel;
  Size2 stride;
  Size2 dilation;
  Padding pad;

  // In a conv, output o reads input o * stride - pad + tap * dilation. In a transposed one (deconv,
  // gemm), input i adds to output i * stride - pad + tap * dilation.
  bool transposed = false;

  Layout layout = Layout::nchw;
  DataType dtype = DataType::f32;
  Activation activation;

  // The groups are outermost in the input and the output, and the weights are a second input.
  bool is_matmul = false;

  // Operand::within of the input, the output and any residual.
  Index input_within = 0;
  Index output_within = 0;
  Index residual_within = 0;

  // Of a conv, deconv, gemm, matmul or im2col. An im2col's `out_channels` means nothing.
  static Convolution of(const Problem& problem);

  // The shape rule for the attributes of a conv, deconv or im2col.
  static Result<Convolution> from(const Attributes& attributes, bool transposed);

  Index group_channels() const { return channels / groups; }
  Index group_outputs() const { return out_channels / groups; }
  Index input_pitch() const { return std::max(channels, input_within); }  // In NHWC.
  Index output_pitch() const { return std::max(out_channels, output_within); }
  Index residual_pitch() const { return std::max(out_channels, residual_within); }
  Index terms() const { return group_channels() * kernel.area(); }
  bool is_depthwise() const { return groups == channels && groups == out_channels; }

  // Each output pixel reads the input pixel at its own place, and no other.
  bool is_pointwise() const {
    return kernel.area() == 1 && stride.area() == 1 && pad == Padding{} && output == input;
  }

  Shape input_shape() const { return {batch, channels, input.height, input.width}; }
  Shape output_shape() const { return {batch, out_channels, output.height, output.width}; }

  // Where a weight lies. `out` and `channel` count within the group, and `tap` is row-major.
  Index weight_index(Index group, Index out, Index channel, Index tap) const {
    const Index pair = transposed ? (group * group_channels() + channel) * group_outputs() + out
                                  : (group * group_outputs() + out) * group_channels() + channel;
    return pair * kernel.area() + tap;
  }
};

// The constants of a conv, deconv or gemm. The bias is optional.
inline constexpr std::size_t kWeights = 0;
inline constexpr std::size_t kBias = 1;

// `terms` is how many products make one output. The output's channels are its second dimension.
Signature product_signature(Storage storage, Shape input, Shape weights, Shape output, Index terms,
                            double flops);

inline std::vector<float> weights_as_floats(const Problem& problem, const Constants& constants) {
  return as_floats(problem, constants, kWeights);
}
inline std::vector<float> bias_as_floats(const Problem& problem, const Constants& constants) {
  return as_floats(problem, constants, kBias);
}

// `input`, `out`, `kernel`, `stride`, `pad`, `dilation`, `groups`, `act` and `slope`.
std::vector<Attribute> convolution_attributes(Index least_pad);

}  // namespace hone::internal
