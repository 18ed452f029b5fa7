// The product in register tiles, with the weights read through the texture cache.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::conv {

Algorithm gpu_image() { return gpu::single_product(gpu::Style::image); }

}  // namespace hone::internal::conv
