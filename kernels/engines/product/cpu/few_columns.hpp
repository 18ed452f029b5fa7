// A gemm or a 1x1 conv with so few outputs that vectors along them would be part empty. Its vectors
// run along the depth too.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

Algorithm few_columns_algorithm();

}  // namespace hone::internal::cpu
