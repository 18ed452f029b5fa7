// A quantised conv, deconv or gemm as a matrix product. Its rows are the outputs of a block, which
// read a PaddedBlock through a list of segments, or a 1x1 kernel's input in place. A few rows at a
// time are multiplied by a panel of weights, and finished while their sums are in the first cache.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

// Parameters: `dot`, the instruction; `vectors`, the width of a panel; and `block_pixels`.
Algorithm integer_product_algorithm();

}  // namespace hone::internal::cpu
