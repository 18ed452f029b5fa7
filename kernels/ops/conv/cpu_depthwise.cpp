// Depthwise, with vectors along the channels.
#include "kernels/cpu/depthwise.hpp"

namespace hone::internal::conv {

Algorithm cpu_depthwise() { return cpu::depthwise_algorithm(); }

}  // namespace hone::internal::conv
