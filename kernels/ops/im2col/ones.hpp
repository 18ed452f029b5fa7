// The element that `ones=1` appends to each row.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/core/tensor.hpp"

namespace hone::internal::im2col {

// The bits of the number one, in the word's first bytes.
constexpr std::uint32_t bits_of_one(DataType dtype) {
  return dtype == DataType::f32 ? 0x3f800000 : (dtype == DataType::f16 ? 0x3c00 : 1);
}

// Writes the last element of each of `count` rows in host memory.
inline void append_ones(DataType dtype, std::byte* rows, Index count, Index pitch) {
  const std::uint32_t one = bits_of_one(dtype);
  const Index size = element_bytes(dtype);
  for (Index row = 1; row <= count; ++row) std::memcpy(rows + (row * pitch - 1) * size, &one, size);
}

}  // namespace hone::internal::im2col
