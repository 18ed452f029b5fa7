// The right-hand side of a matrix product, packed for the microkernel, and the register tiles that
// a variant may choose among.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/core/space.hpp"
#include "kernels/engines/product/cpu/simd/matmul.hpp"

namespace hone::internal::cpu {

struct Tile {
  Index rows = 1;
  Index columns = 1;

  // From the parameter `tile`, which reads like 6x16.
  static Tile of(const Config& config);
};

// What each step of depth takes in a product of this many rows and columns, as Work counts.
double step_operations(Isa isa, Index rows, Index columns, Tile tile);

// And what the microkernel takes to start and to store each row of a tile.
inline constexpr double kRowOperations = 16;

// For products of about this many rows and columns: the fastest tile, and the axis `tile`.
Tile best_tile(Isa isa, Index rows, Index columns);
void add_tile_axis(Space& space, Isa isa, Index rows, Index columns);

// Several matrices of depth x columns, each cut into panels one tile wide. A panel is a row of bias
// and then its own rows, so a product reads memory in order.
class Panels {
 public:
  struct Sizes {
    Index matrices = 1;
    Index depth = 1;
    Index columns = 1;
  };

  static Index bytes(Isa isa, const Sizes& sizes, Tile tile);

  // The columns past the last are zeros, and the rest is undefined.
  static Result<Panels> allocate(Isa isa, const Sizes& sizes, Tile tile);

  // The elements of one column: its bias, and then one for each step of depth.
  struct Column {
    float* first;
    Index stride;
    float& bias() const { return *first; }
    float& operator[](Index k) const { return first[(k + 1) * stride]; }
  };
  Column column(Index matrix, Index index);

  Index panels() const { return divide_up(sizes_.columns, tile_.columns); }

  // Points `product` at one panel: its b, b_stride, bias and columns.
  void select(Product& product, Index matrix, Index panel) const {
    product.columns = std::min(tile_.columns, sizes_.columns - panel * tile_.columns);
    product.b_stride = product.columns == tile_.columns ? tile_.columns : last_width_;
    product.bias = data_->floats() + (matrix * width_ + panel * tile_.columns) * (sizes_.depth + 1);
    product.b = product.bias + product.b_stride;
  }

  // All of one panel, for Product::next. After a matrix's last panel comes the next one's first.
  std::span<const float> memory_of(Index matrix, Index panel) const {
    const Index column = matrix * width_ + std::min(panel * tile_.columns, width_);
    const Index width = std::clamp<Index>(sizes_.matrices * width_ - column, 0, tile_.columns);
    if (width == 0) return {};
    return {data_->floats() + column * (sizes_.depth + 1),
            static_cast<std::size_t>(width * (sizes_.depth + 1))};
  }

 private:
  Sizes sizes_;
  Tile tile_;
  Index last_width_ = 0;  // Of a panel that is not full.
  Index width_ = 0;       // Of all a matrix's panels.
  std::unique_ptr<HostBuffer> data_;
};

// 0, stride, 2 * stride and so on: the row offsets of a plain matrix.
std::vector<Index> strided_rows(Index rows, Index stride);

}  // namespace hone::internal::cpu
