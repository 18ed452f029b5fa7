// The microkernel of depthwise convolution in NCHW. A strip, one vector wide, slides down a plane.
// Each row of the input is loaded in place, once for each column of the kernel, and is added to the
// running sums of all the output rows that it reaches. The padding at the sides is masked, and that
// above and below is skipped.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// The same rows of several planes.
struct PlaneStrips {
  Index kernel;  // Square: 3, 5 or 7.
  Index stride;  // 1, or without dilation 2.
  Size2 dilation;
  Index left;  // The padding.
  Index input_width;
  Index width;
  Index input_plane;  // From one plane to the next.
  Index output_plane;

  // Each row is read from its padding's start to strip_overrun() past its padding's end.
  const float* input;
  Index input_rows;
  Index top;  // The rows of padding above them.
  float* output;
  Index rows;
  const float* weights;  // For each plane, its bias and then its taps.
  Index planes;

  // Each half of a vector takes a plane, which fills it better where rows are short. Only on
  // AVX-512, with an even number of planes.
  bool is_paired;
};

// In outputs. With a stride on AVX-512, a strip's inputs are all picked from two vectors.
constexpr Index strip_width(Isa isa, Index kernel, Index stride, Index input_width,
                            bool is_paired) {
  if (isa != Isa::avx512) return lanes_of(isa);
  const Index lanes = lanes_of(isa) / (is_paired ? 2 : 1);
  return stride == 2 && input_width > 2 * lanes ? lanes - kernel / 2 : lanes;
}

constexpr Index strip_overrun(Isa isa) { return 2 * lanes_of(isa); }

// It writes only the rows. If there are several planes, those are whole.
using SlideStrips = void (*)(const PlaneStrips& strips, const Epilogue& activation);
SlideStrips slide_strips_for(Isa isa);

}  // namespace hone::internal::cpu
