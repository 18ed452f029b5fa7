// Along one axis of a conv or deconv, the outputs fall into a few runs that read the same taps: the
// middle, each place near an edge, and for a deconv each phase of the stride. Within a run all is
// evenly strided, so a kernel tests no bounds and multiplies by no padding.
//
// Taps count in the order in which they meet the input, which for a deconv is from the kernel's
// end.
#pragma once

#include <vector>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal {

// Output `output + i * output_step` reads, for each j below `taps`, the tap `tap + j * tap_step` at
// input `input + i * input_step + j * tap_input_step`.
struct TapRun {
  Index count = 0;
  Index output = 0;
  Index output_step = 1;
  Index input = 0;
  Index input_step = 1;
  Index taps = 0;
  Index tap = 0;
  Index tap_step = 1;
  Index tap_input_step = 1;
};

std::vector<TapRun> row_runs(const Convolution& conv);
std::vector<TapRun> column_runs(const Convolution& conv);

// No fewer than there are pairs of a row run and a column run, without making them.
Index most_run_pairs(const Convolution& conv);

// The share of a conv's taps that are not in the padding.
double share_of_taps(const Convolution& conv);

// From the order of runs, row-major, to the order of the weights.
inline Index weight_tap(const Convolution& conv, Index tap) {
  return conv.transposed ? conv.kernel.area() - 1 - tap : tap;
}

}  // namespace hone::internal
