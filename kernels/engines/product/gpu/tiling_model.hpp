// A rough model of a GPU, in cycles, from which defaults are picked without measuring.
#pragma once

#include "kernels/engines/product/gpu/product.hpp"

namespace hone::internal::gpu {

// The whole of a tiled product, launches included.
double modelled_cycles(const Tiled& tiled, const Limits& limits);

// The same, on a Mali or an Adreno.
double mobile_cycles(const Tiled& tiled, const Limits& limits);

}  // namespace hone::internal::gpu
