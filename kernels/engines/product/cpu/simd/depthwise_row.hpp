// A row of a depthwise conv in NHWC. A tile of outputs, for one vector of channels, stays in
// registers with one row of the kernel, so each input is loaded once for each row of the kernel.
// Taps in the padding are left out. It allocates nothing and schedules nothing.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

struct DepthwiseRow {
  const float* const* rows = nullptr;  // Those of the input that lie under the kernel.
  Index row_count = 0;
  Index input_offset = 0;  // From the start of each to its first pixel.
  Index input_pitch = 0;   // From pixel to pixel.
  Index width = 0;         // Of the input.
  Index pad = 0;           // Before it. It is less than the kernel's width.

  float* output = nullptr;
  Index output_pitch = 0;
  Index pixels = 0;
  Index channels = 0;
  Index last_vector =
      0;  // Where the last vector of channels starts, so that all of it is readable.

  // For each vector of channels, `weight_pitch` apart: a bias, and each tap under `rows`.
  const float* bias = nullptr;
  const float* weights = nullptr;
  Index weight_pitch = 0;
};

constexpr bool has_depthwise_row(Index kernel_width, Index stride) {
  return (kernel_width == 3 || kernel_width == 5 || kernel_width == 7) && stride <= 2;
}

constexpr int depthwise_tile_pixels(Isa isa) {
  return isa == Isa::avx512 || isa == Isa::neon ? 14 : 8;
}

using ConvolveRow = void (*)(const DepthwiseRow& row, const Epilogue& activation);
ConvolveRow depthwise_row_for(Isa isa, Index kernel_width, Index stride);

}  // namespace hone::internal::cpu
