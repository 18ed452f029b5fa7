// A rough model of a GPU, in cycles, from which defaults are picked without measuring.
#pragma once

#include "kernels/engines/product/gpu/product.hpp"

namespace hone::internal::gpu {

// The whole of a tiled product, launches included.
double modelled_cycles(const Tiled& tiled, const Limits& limits);

// A launch that does little but move bytes.
double pass_cycles(double bytes, const Limits& limits);

}  // namespace hone::internal::gpu
