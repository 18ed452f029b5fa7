// One sub-convolution for each stride phase, all in one launch, through shared memory. No product
// is with a zero.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::deconv {

Algorithm gpu_phases() { return gpu::single_product(gpu::Style::tiled); }

}  // namespace hone::internal::deconv
