// The integer product on Intel's matrix unit, for a device that has the extension `amx`.
#pragma once

#include "kernels/engines/product/cpu/simd/integer_dots.hpp"

namespace hone::internal::cpu {

// A thread's tiles are shaped from the first of these until the second.
void configure_tiles();
void release_tiles();

void multiply_in_tiles(const IntegerProduct& product);

}  // namespace hone::internal::cpu
