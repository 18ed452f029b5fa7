// Winograd on the sub-convolution of each phase of the stride, with one transform of the input.
#include "kernels/cpu/winograd.hpp"

namespace hone::internal::deconv {

Algorithm cpu_winograd() { return cpu::winograd_algorithm(); }

}  // namespace hone::internal::deconv
