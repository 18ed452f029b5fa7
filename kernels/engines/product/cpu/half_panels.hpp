// Panels whose weights are kept as f16, which halves their memory and the traffic to it. A product
// widens the rows that it needs into a thread's scratch, or else multiplies them as they are.
#pragma once

#include "kernels/backends/cpu/device.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/engines/product/cpu/simd/half_matmul.hpp"

namespace hone::internal::cpu {

class HalfPanels {
 public:
  static Index bytes(Isa isa, const Panels::Sizes& sizes, Tile tile);

  // With `multiplies_halves`, the tile is that of multiply_in_halves().
  static Result<HalfPanels> from(const Panels& panels, const Panels::Sizes& sizes, Tile tile,
                                 Core core, bool multiplies_halves);

  // As those of Panels.
  Index panels() const { return divide_up(sizes_.columns, tile_.columns); }
  void select(Product& product, Index matrix, Index panel) const;
  std::span<const float> memory_of(Index matrix, Index panel) const;

  // For a product that select() has pointed at a panel. `scratch` holds all its segments' rows, and
  // its segments may be changed.
  void multiply(const Product& product, std::span<Segment> segments, float* scratch) const;

 private:
  // A panel has a row of bias and a row of scales, in f32, and then its own rows.
  static Index column_floats(Index depth) { return 2 + divide_up(depth, 2); }
  float* panel_of(Index matrix, Index panel) const {
    return data_->floats() +
           (matrix * width_ + panel * tile_.columns) * column_floats(sizes_.depth);
  }

  Panels::Sizes sizes_;
  Tile tile_;
  Core core_;
  bool multiplies_halves_ = false;
  Index width_ = 0;  // Of all a matrix's panels.
  std::unique_ptr<HostBuffer> data_;
};

}  // namespace hone::internal::cpu
