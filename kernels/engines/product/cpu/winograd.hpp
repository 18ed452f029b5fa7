// Winograd's F(m x m, r x r), in NHWC: fewer multiplications, paid for with two transforms and
// larger weights. It wins when there are enough channels to amortise the transforms, and enough
// tiles to amortise reading the weights.
//
// Split by tiles, a thread takes a block of tiles through all three steps while it is in cache.
// Split by channels, the threads transform the whole input together and then each reads only its
// own share of the weights, which suits small images. Split by both, threads that share a block
// each transform it, which on many cores costs less than reading it from another's cache.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

// Parameters: `outputs`, the m above; the register `tile`; `block_tiles` and `block_panels`, how
// many tiles and panels of output channels go through the products together; `split`.
Algorithm winograd_algorithm();

}  // namespace hone::internal::cpu
