// im2col and a matrix product, a strip of pixels and a block of depth at a time, so that the
// patches never leave the cache and the workspace stays small whatever the layer. It reads and
// writes both layouts and data types in place.
//
// In NHWC the patches are the rows of the product, and vectors run along the output channels. In
// NCHW the weights are the rows, and vectors run along the pixels.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

// Parameters: the register `tile`; `block_tiles`, a strip's length; `block_depth`; `split`, by
// pixels or by channels; and for 1x1 layers in NCHW, whether to `pack` the input at all.
Algorithm im2col_product_algorithm();

}  // namespace hone::internal::cpu
