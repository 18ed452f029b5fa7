// What a tiling of the narrow product should take, in cycles, to compare with modelled_cycles().
#pragma once

#include "kernels/engines/product/gpu/narrow.hpp"

namespace hone::internal::gpu {

double narrow_cycles(const NarrowTiled& tiled, const Limits& limits);

}  // namespace hone::internal::gpu
