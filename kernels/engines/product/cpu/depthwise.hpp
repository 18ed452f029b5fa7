// Depthwise conv and deconv in NHWC, an output row at a time. Memory bounds them, so the channels
// are cut into blocks whose input rows stay in cache until their last use.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

// Parameters: `method`, which keeps either tiles of outputs or, as it slides along a row, the
// weights in registers; `tile_pixels`, the length of a tile or a slide; `block_channels`; and
// `split`, by rows or by channels.
Algorithm depthwise_algorithm();

}  // namespace hone::internal::cpu
