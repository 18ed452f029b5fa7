// Windows of quantised pixels, reduced with vectors along the channels.
#pragma once

#include "kernels/engines/pointwise/cpu/simd/bytes.hpp"

namespace hone::internal::cpu {

// Neighbouring windows that have the same taps. Steps are in bytes.
struct ByteWindows {
  const std::uint8_t* corner = nullptr;
  Size2 taps;
  Size2 tap_steps;
  Index channels = 0;
  std::uint8_t flip = 0;
  std::uint8_t* to = nullptr;
  Index count = 1;
  Index from_step = 0;
  Index to_step = 0;

  // An average is (the sum of the unsigned bytes - surplus) * factor.
  std::int32_t surplus = 0;
  float factor = 0;
};

using ReduceBytes = void (*)(const ByteWindows& windows, const ByteEpilogue& epilogue);
ReduceBytes reduce_bytes_for(Isa isa, bool is_max);

}  // namespace hone::internal::cpu
