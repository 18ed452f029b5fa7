// The microkernel of convolution in narrow groups. A vector holds neighbouring output channels,
// whatever groups they are in, and a tile is one vector for each of a few pixels of a row. Each
// step of depth gives every lane an input of its own group: by a broadcast if there is one group,
// and otherwise by a permutation. That serves all three columns of a 3-wide kernel.
#pragma once

#include <array>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// Some outputs of a block of groups, which fit in a vector.
struct GroupVector {
  Index input = 0;  // The first channel of the first one's group.
  Index output = 0;
  Index outputs = 0;
  std::array<std::int32_t, 16>
      picks{};  // From `input` to each one's group. Each is below the lanes.
};

// A band of output rows, for a block of groups.
struct GroupRows {
  Size2 kernel;
  Size2 stride;
  Size2 dilation;
  Index depth;  // A group's input channels.
  Index tile_pixels;

  // Pixels of channels, with their padding at the sides. They are readable for whole tiles, and for
  // a vector past the last.
  const float* input;
  Index input_pitch;  // From one pixel to the next.
  Index input_row;
  Index input_rows;
  Index top;  // The rows of padding above them.

  float* output;
  Index output_pitch;
  Index rows;
  Index width;

  // For each of `vectors`: the bias, and then the weights by the kernel's row, its run of columns,
  // the depth, and the column within the run.
  const float* weights;
  std::span<const GroupVector> vectors;
};

// How many of the kernel's columns are in a run.
constexpr Index shared_columns(Size2 kernel, Size2 stride, Size2 dilation) {
  return kernel.width == 3 && dilation.width == 1 && stride.width <= 2 ? 3 : 1;
}

// A tile has 8 or 10 pixels, or with 32 registers 14.
constexpr Index most_group_pixels(Isa isa) {
  return isa == Isa::avx512 || isa == Isa::neon ? 14 : 10;
}

using MultiplyGroups = void (*)(const GroupRows& band, const Epilogue& activation);
MultiplyGroups multiply_groups_for(Isa isa);

}  // namespace hone::internal::cpu
