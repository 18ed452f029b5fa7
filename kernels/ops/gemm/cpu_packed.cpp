// Packs strips of `a` as it goes, which widens f16 in cache and evens out a long stride.
#include "kernels/cpu/im2col_product.hpp"

namespace hone::internal::gemm {

Algorithm cpu_packed() { return cpu::im2col_product_algorithm(); }

}  // namespace hone::internal::gemm
