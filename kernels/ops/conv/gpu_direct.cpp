// One invocation for each output. It takes any problem, however large.
#include "kernels/gpu/direct.hpp"

namespace hone::internal::conv {

Algorithm gpu_direct() { return gpu::direct_convolution(); }

}  // namespace hone::internal::conv
