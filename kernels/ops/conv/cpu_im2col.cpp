// im2col and a matrix product, in strips.
#include "kernels/cpu/im2col_product.hpp"

namespace hone::internal::conv {

Algorithm cpu_im2col() { return cpu::im2col_product_algorithm(); }

}  // namespace hone::internal::conv
