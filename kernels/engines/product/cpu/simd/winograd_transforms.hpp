// The transforms of Winograd's F(m x m, r x r), on tiles of side m + r - 1, with vectors along the
// channels. The points are 0, 1, -1, 2, -2, 1/2 and -1/2, as many as the side needs, and infinity.
#pragma once

#include <vector>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

inline constexpr int kMostWinogradSide = 8;

// In both, `pixels` is a tile's row-major list of pointers to channels, and the transformed tile
// has one row of channels for each position, `stride` apart and in whole vectors.
struct WinogradTransforms {
  void (*input)(const float* const* pixels, Index channels, float* transformed, Index stride);

  // A null pixel is left out. `bias` has whole vectors.
  void (*output)(const float* transformed, Index stride, const float* bias, Index channels,
                 const Epilogue& activation, float* const* pixels);
};

// For r = 3, m is 2, 3, 4 or 6. For r = 2, it is 3, 4 or 5.
WinogradTransforms winograd_transforms(Isa isa, int m, int r);

// The side x r matrix that transforms the weights, row-major.
std::vector<double> winograd_weight_matrix(int m, int r);

}  // namespace hone::internal::cpu
