// Each copy in one launch that walks the target or the source in order. It wins when the other side
// has runs too, or interleaves only a few.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

// For any operator that has `copies`.
Algorithm strided_algorithm();

}  // namespace hone::internal::gpu
