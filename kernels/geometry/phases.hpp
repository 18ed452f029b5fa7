// Along one axis, the outputs of a deconv fall into phases of its stride, each of which is a conv
// with some of the taps. A conv is one phase. Unlike a TapRun, a phase keeps the taps in the
// padding.
#pragma once

#include <vector>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal {

// Output `output + i * output_step` reads input `i * input_step + input` through each tap.
struct Phase {
  struct Tap {
    Index tap = 0;
    Index input = 0;
  };

  Index count = 0;
  Index output = 0;
  Index output_step = 1;
  Index input_step = 1;
  std::vector<Tap> taps;  // By rising input.
};

// Those that have an output. The first along each axis has the most.
struct Phases {
  static Phases of(const Convolution& conv);

  Size2 grid() const { return {rows[0].count, columns[0].count}; }

  std::vector<Phase> rows;
  std::vector<Phase> columns;
};

}  // namespace hone::internal
