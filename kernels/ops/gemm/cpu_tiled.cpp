// A register-tiled product with packed weights. Its one-row tile is the matrix-vector path.
#include "kernels/cpu/indirect.hpp"

namespace hone::internal::gemm {

Algorithm cpu_tiled() { return cpu::indirect_algorithm(); }

}  // namespace hone::internal::gemm
