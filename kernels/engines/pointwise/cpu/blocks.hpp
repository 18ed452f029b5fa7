// The pointwise engine: one pass over the output, in the order of its memory. An input that lies as
// the output does, in the type of the arithmetic, is read in place. Any other is laid out a block
// at a time, in the cache.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

Algorithm pointwise_algorithm();

}  // namespace hone::internal::cpu
