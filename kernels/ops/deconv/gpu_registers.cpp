// One sub-convolution for each stride phase, in register tiles with no shared memory, as Mali and
// Adreno prefer.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::deconv {

Algorithm gpu_registers() { return gpu::single_product(gpu::Style::registers); }

}  // namespace hone::internal::deconv
