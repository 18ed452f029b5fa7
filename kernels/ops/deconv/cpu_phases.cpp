// One sub-convolution for each phase of the stride, so that nothing is multiplied by zero.
#include "kernels/cpu/indirect.hpp"

namespace hone::internal::deconv {

Algorithm cpu_phases() { return cpu::indirect_algorithm(); }

}  // namespace hone::internal::deconv
