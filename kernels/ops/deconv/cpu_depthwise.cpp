// Depthwise by phase of the stride, with vectors along the channels.
#include "kernels/cpu/depthwise.hpp"

namespace hone::internal::deconv {

Algorithm cpu_depthwise() { return cpu::depthwise_algorithm(); }

}  // namespace hone::internal::deconv
