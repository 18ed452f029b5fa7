// An indirect matrix product that skips the taps in the padding. It suits any kernel and stride.
#include "kernels/cpu/indirect.hpp"

namespace hone::internal::conv {

Algorithm cpu_indirect() { return cpu::indirect_algorithm(); }

}  // namespace hone::internal::conv
