// The matrix product of matmul.hpp, with a panel of B that is kept as f16. Its columns have been
// divided by `scales`. Product::b is not used.
#pragma once

#include <cstdint>

#include "kernels/engines/product/cpu/simd/matmul.hpp"

namespace hone::internal::cpu {

struct HalfPanel {
  const std::uint16_t* b = nullptr;  // Its rows are Product::b_stride apart.
  const float* scales = nullptr;
};

// Widens the rows of the product's segments into `to`, where they follow each other.
using WidenPanel = void (*)(const Product& product, const HalfPanel& panel, float* to);
WidenPanel widen_panel_for(Isa isa);

// On NEON with the extension `fp16`: A is rounded to f16 too, and so many terms at a time are added
// in f16. A panel is a multiple of eight columns wide.
inline constexpr Index kHalfLegTerms = 64;
inline constexpr Index kHalfTileRows = 5;
inline constexpr Index kHalfTileColumns = 64;
void multiply_in_halves(const Product& product, const HalfPanel& panel, bool in_order);

}  // namespace hone::internal::cpu
