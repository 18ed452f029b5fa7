// The product in tiles, through shared memory.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::gemm {

Algorithm gpu_tiled() { return gpu::single_product(gpu::Style::tiled); }

}  // namespace hone::internal::gemm
