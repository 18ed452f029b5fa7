// A matmul as the tiled product, which reads its weights from the second input where they lie.
#pragma once

#include "kernels/engines/product/gpu/tiling.hpp"

namespace hone::internal::gpu {

Algorithm matrix_products(Style style);

}  // namespace hone::internal::gpu
