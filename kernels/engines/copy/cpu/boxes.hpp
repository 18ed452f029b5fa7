// Any strided copy, in boxes of about `block` bytes. A box's columns are the dimension that is
// contiguous in the output, and its rows the one that is contiguous in the input, so that both
// sides use whole cache lines.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

// For any operator that has `copies`.
Algorithm boxes_algorithm();

}  // namespace hone::internal::cpu
