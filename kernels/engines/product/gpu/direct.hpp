// The product of last resort: one invocation for each output, with the weights as they came. It is
// slow, but it takes any problem, since it cuts both the outputs and the reduction into boxes until
// each buffer fits a window and each loop is short.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

Algorithm direct_convolution();

}  // namespace hone::internal::gpu
