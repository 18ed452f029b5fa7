// The transforms of Winograd's F(2 x 2, 3 x 3) in integers. With the weights' transform doubled
// along each axis nothing is a fraction, so the sums come out exactly four times too large.
#pragma once

#include "kernels/backends/cpu/topology.hpp"

namespace hone::internal::cpu {

// Both take a row of tiles, and whole vectors of each pixel. Steps are in bytes.
struct IntegerTransform {
  const std::uint8_t* from = nullptr;
  std::uint8_t* to = nullptr;
  Index tiles = 0;
  Index pixel_step = 0;  // In the image,
  Index row_step = 0;
  Index tile_step = 0;  // and among the transformed, which have a matrix for each of 16 points.
  Index point_step = 0;
};

struct IntegerTransforms {
  void (*input)(const IntegerTransform& transform);   // Of 16 bits.
  void (*output)(const IntegerTransform& transform);  // Of 32 bits.
};

IntegerTransforms integer_transforms_for(Isa isa);

}  // namespace hone::internal::cpu
