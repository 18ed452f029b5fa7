// Between the elements of a tensor and the 32-bit numbers that expressions work on: floats, or else
// the bits of integers.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::cpu {

struct Conversions {
  static constexpr Index kOverrun = 16;

  // Lays rows of a tensor end to end. Either source stride may be 0. It may write up to kOverrun
  // numbers more.
  void (*read)(DataType dtype, bool is_real, const std::byte* from, StridedCopy::Dimension columns,
               StridedCopy::Dimension rows, float* to);

  void (*write)(DataType dtype, bool is_real, const float* from, std::byte* to, Index count);
};

Conversions conversions_for(Isa isa);

}  // namespace hone::internal::cpu
