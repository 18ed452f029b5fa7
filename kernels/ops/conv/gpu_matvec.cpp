// For a few pixels, where the time goes to streaming the weights.
#include "kernels/gpu/tiling.hpp"

namespace hone::internal::conv {

Algorithm gpu_matvec() { return gpu::single_product(gpu::Style::matvec); }

}  // namespace hone::internal::conv
