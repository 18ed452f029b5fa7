// The element that `ones=1` appends to each row.
#pragma once

#include <cstdint>

#include "kernels/core/tensor.hpp"

namespace hone::internal::im2col {

// The bits of the number one, in the word's first bytes.
constexpr std::uint32_t bits_of_one(DataType dtype) {
  return dtype == DataType::f32 ? 0x3f800000 : (dtype == DataType::f16 ? 0x3c00 : 1);
}

}  // namespace hone::internal::im2col
