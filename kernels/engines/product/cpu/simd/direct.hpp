// Microkernels for layers too thin for a matrix product. Like it, they keep a tile of outputs in
// registers, allocate nothing and schedule nothing.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// These add a whole sum in one register, where a longer one would drift. A product adds in blocks.
inline constexpr Index kLongestDirectSum = 32768;
inline constexpr const char* kSumTooLong = "has too long a sum for one register";

// A run of depthwise outputs in NHWC that use the same taps. Vectors run along the channels.
struct DepthwiseRun {
  struct Taps {
    Index count;
    Index input_step;
    Index weight_step;
  };

  const float* input;
  Index input_step;  // From one output pixel's first tap to the next's.
  float* output;
  Index output_step;
  Index pixels;
  Index channels;
  const float* weights;  // In whole vectors, like the bias.
  const float* bias;
  Taps rows;
  Taps columns;
  Epilogue activation;
};

// A run whose kernel is three taps wide, and whose pixels are one tap apart. The weights stay in
// registers while it slides along, so each input is loaded once for each row of the kernel. It has
// at least one vector of channels and at most three rows, and `input` is under the first pixel's
// middle tap. The taps beyond either end may be padding.
struct DepthwiseSlide {
  DepthwiseRun run;
  bool has_before;
  bool has_after;
};

// Rows of a few output planes in NCHW. Vectors run along a row, so each step of depth loads one
// from a padded copy of the input and multiplies it by one weight of each plane.
struct PlanarBand {
  const float* input;    // Readable for whole tiles of rows, and for one whole vector in each.
  const Index* offsets;  // Of each step of depth in the input.
  Index depth;
  Index input_step;      // From one output row's input to the next's.
  const float* weights;  // The planes' biases, and then their weights for each step of depth.
  float* output;
  Index plane_step;
  Index tile_planes;  // How many the weights are laid out for.
  Index planes;
  Index rows;
  Index width;
  Epilogue activation;
};

// A tile has 1, 2, 3, 4 or 6 planes, and this many rows.
constexpr int planar_tile_rows(Index planes) {
  return planes == 1 ? 8 : (planes <= 3 ? 4 : (planes == 4 ? 3 : 2));
}

struct DirectKernels {
  void (*depthwise)(const DepthwiseRun& run, Index tile_pixels);  // 4 or 8.
  void (*slide)(const DepthwiseSlide& slide);
  void (*planar)(const PlanarBand& band);

  // Adds `count` runs of `length` floats to runs that may overlap each other.
  void (*add_runs)(const float* from, Index from_step, float* to, Index to_step, Index count,
                   Index length);
};

DirectKernels direct_kernels(Isa isa);

}  // namespace hone::internal::cpu
