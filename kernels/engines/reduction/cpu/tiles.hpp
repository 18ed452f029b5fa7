// The reduction engine on the CPU, for any problem that Reduction::of takes.
//
// Where a tile holds whole lines, it is swept a few times while it is in cache. Longer lines go
// tile by tile into a LineState, and are then read again if they are to be mapped. With `parts`,
// threads share a few long lines: they first leave their states in the workspace, and then each
// merges them all. f16 is widened a tile at a time.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

Algorithm reduction_algorithm();

}  // namespace hone::internal::cpu
