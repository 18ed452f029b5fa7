// Winograd F(m x m, 3 x 3), dilated layers included.
#include "kernels/cpu/winograd.hpp"

namespace hone::internal::conv {

Algorithm cpu_winograd() { return cpu::winograd_algorithm(); }

}  // namespace hone::internal::conv
