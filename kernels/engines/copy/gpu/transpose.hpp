// Each copy through shared memory, in boxes that have a run of `source_run` elements in the source
// and of `target_run` in the target. It wins when the sides' inner dimensions differ and are long.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

// For any operator that has `copies`.
Algorithm transpose_algorithm();

}  // namespace hone::internal::gpu
