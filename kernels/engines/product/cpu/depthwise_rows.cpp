#include "kernels/engines/product/cpu/depthwise_rows.hpp"

#include <algorithm>
#include <bit>

namespace hone::internal::cpu {

bool DepthwiseRows::suits(const Convolution& conv) {
  constexpr Index kMostDilation = 1 << 12;
  const Index dilation = conv.dilation.width;
  return conv.is_depthwise() && !conv.transposed && conv.kernel.height <= kMostRows &&
         has_depthwise_row(conv.kernel.width, conv.stride.width) && dilation <= kMostDilation &&
         (conv.stride.width == 1 || dilation == 1) &&
         conv.pad.left <= (conv.kernel.width - 1) * dilation;
}

Index DepthwiseRows::bytes(const Convolution& conv, Isa isa) {
  return 4 * round_up(conv.channels, lanes_of(isa)) * (conv.kernel.area() + 1);
}

// A tile starts, loads its weights, and stores. Each of its inputs takes a load and a branch.
Work DepthwiseRows::work(const Convolution& conv, Isa isa) {
  const Index phases = std::min(conv.dilation.width, conv.output.width);
  const double tiles =
      1.0 * phases * divide_up(divide_up(conv.output.width, phases), depthwise_tile_pixels(isa));
  const double row = conv.output.width * (conv.kernel.area() + 2.0) +
                     tiles * (10.0 + conv.kernel.height * conv.kernel.width);
  return {conv.batch * conv.output.height * (row * divide_up(conv.channels, lanes_of(isa)) + 50)};
}

Result<DepthwiseRows> DepthwiseRows::pack(const Problem& problem, const Constants& constants,
                                          Isa isa, bool is_padded) {
  DepthwiseRows rows;
  const Convolution& conv = rows.conv_ = Convolution::of(problem);
  const Index lanes = lanes_of(isa);
  rows.lanes_log2_ = std::countr_zero(static_cast<unsigned>(lanes));
  rows.last_vector_ = (is_padded ? round_up(conv.channels, lanes) : conv.channels) - lanes;
  rows.kernel_ = depthwise_row_for(isa, conv.kernel.width, conv.stride.width);
  const Index dilation = conv.dilation.width;
  for (Index phase = 0; phase < std::min(dilation, conv.output.width); ++phase) {
    const Index pad = divide_up(std::max<Index>(conv.pad.left - phase, 0), dilation);
    const Index input = phase - conv.pad.left + pad * dilation;
    const Index width = divide_up(std::max<Index>(conv.input.width - input, 0), dilation);
    rows.phases_.push_back(
        {width > 0 ? input : 0, width, pad, divide_up(conv.output.width - phase, dilation)});
  }

  const std::vector<float> weights = weights_as_floats(problem, constants);
  const std::vector<float> bias = bias_as_floats(problem, constants);
  HONE_ASSIGN(rows.weights_, HostBuffer::allocate(bytes(conv, isa)));
  float* to = rows.weights_->floats();
  const Index taps = conv.kernel.area();
  for (Index next = 0; next < conv.channels; next += lanes) {
    const Index first = std::min(next, rows.last_vector_);
    for (Index tap = -1; tap < taps; ++tap) {
      for (Index c = first; c < first + lanes; ++c) {
        *to++ = c >= conv.channels ? 0 : (tap < 0 ? bias[c] : weights[c * taps + tap]);
      }
    }
  }
  return rows;
}

void DepthwiseRows::convolve(std::span<const float* const> rows, Index skipped,
                             const Channels& channels, float* output,
                             const Epilogue& activation) const {
  const Index taps = conv_.kernel.area();
  const Index dilation = conv_.dilation.width;
  const float* bias = weights_->floats() + channels.first * (taps + 1);
  DepthwiseRow row{.rows = rows.data(),
                   .row_count = std::ssize(rows),
                   .input_pitch = channels.input_pitch * dilation,
                   .output = output,
                   .output_pitch = channels.output_pitch * dilation,
                   .channels = channels.count,
                   .last_vector = last_vector_ - channels.first,
                   .bias = bias,
                   .weights = bias + ((1 + skipped * conv_.kernel.width) << lanes_log2_),
                   .weight_pitch = (taps + 1) << lanes_log2_};
  for (const Phase& phase : phases_) {
    row.input_offset = phase.input * channels.input_pitch;
    row.width = phase.width;
    row.pad = phase.pad;
    row.pixels = phase.pixels;
    kernel_(row, activation);
    row.output += channels.output_pitch;
  }
}

}  // namespace hone::internal::cpu
