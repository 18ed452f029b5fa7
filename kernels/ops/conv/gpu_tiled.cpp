// An implicit matrix product through shared memory.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::conv {

Algorithm gpu_tiled() { return gpu::single_product(gpu::Style::tiled); }

}  // namespace hone::internal::conv
