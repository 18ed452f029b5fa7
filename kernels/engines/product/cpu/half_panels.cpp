#include "kernels/engines/product/cpu/half_panels.hpp"

#include <cmath>
#include <cstring>

#include "kernels/core/half_math.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"

namespace hone::internal::cpu {

Index HalfPanels::bytes(Isa isa, const Panels::Sizes& sizes, Tile tile) {
  const Index width = Panels::bytes(isa, {1, 0, sizes.columns}, tile) / 4;
  return 4 * sizes.matrices * round_up(width, 8) * column_floats(sizes.depth);
}

Result<HalfPanels> HalfPanels::from(const Panels& panels, const Panels::Sizes& sizes, Tile tile,
                                    Core core, bool multiplies_halves) {
  // Widened weights get their scale back, which then only keeps them well within f16's range.
  constexpr double kWidenedMagnitude = 0x1p-14;
  HalfPanels halves;
  halves.sizes_ = sizes;
  halves.tile_ = tile;
  const Isa isa = core.isa;
  halves.core_ = core;
  halves.multiplies_halves_ = multiplies_halves;
  halves.width_ = multiplies_halves ? round_up(sizes.columns, 8)
                                    : Panels::bytes(isa, {1, 0, sizes.columns}, tile) / 4;
  HONE_ASSIGN(halves.data_, HostBuffer::allocate(bytes(isa, sizes, tile)));
  const Moves moves = moves_for(isa);
  for (Index i = 0; i < sizes.matrices * halves.panels(); ++i) {
    Product from;
    Product to;
    panels.select(from, i / halves.panels(), i % halves.panels());
    halves.select(to, i / halves.panels(), i % halves.panels());
    float* const first = halves.panel_of(i / halves.panels(), i % halves.panels());
    const Index width = to.b_stride;
    std::vector<float> row(width);
    for (Index k = 0; k < sizes.depth; ++k) {
      for (Index j = 0; j < from.columns; ++j)
        row[j] = std::max(row[j], std::abs(from.b[k * from.b_stride + j]));
    }
    std::vector<float> inverses(width);
    for (Index j = 0; j < width; ++j) {
      first[j] = j < from.columns ? from.bias[j] : 0;
      first[width + j] = weight_scale(
          row[j] * (multiplies_halves ? std::min(kHalfLegTerms, sizes.depth) : kWidenedMagnitude));
      inverses[j] = 1 / first[width + j];
    }
    for (Index k = 0; k < sizes.depth; ++k) {
      for (Index j = 0; j < from.columns; ++j) row[j] = from.b[k * from.b_stride + j] * inverses[j];
      moves.narrow({{width, 1, 1}}, row.data(),
                   reinterpret_cast<std::uint16_t*>(first + 2 * width) + k * width);
    }
  }
  return halves;
}

void HalfPanels::select(Product& product, Index matrix, Index panel) const {
  product.columns = std::min(tile_.columns, sizes_.columns - panel * tile_.columns);
  product.b_stride = std::min(tile_.columns, width_ - panel * tile_.columns);
  product.bias = panel_of(matrix, panel);
}

std::span<const float> HalfPanels::memory_of(Index matrix, Index panel) const {
  const Index column = matrix * width_ + std::min(panel * tile_.columns, width_);
  const Index width = std::clamp<Index>(sizes_.matrices * width_ - column, 0, tile_.columns);
  const Index floats = column_floats(sizes_.depth);
  return {data_->floats() + column * floats, static_cast<std::size_t>(width * floats)};
}

void HalfPanels::multiply(const Product& product, std::span<Segment> segments,
                          float* scratch) const {
  const HalfPanel panel{reinterpret_cast<const std::uint16_t*>(product.bias + 2 * product.b_stride),
                        product.bias + product.b_stride};
  if (multiplies_halves_) return multiply_in_halves(product, panel, core_.is_in_order);
  widen_panel_for(core_.isa)(product, panel, scratch);
  for (Index row = 0; Segment & segment : segments)
    segment.b = std::exchange(row, row + segment.length);
  Product widened = product;
  widened.b = scratch;
  multiply_for(core_)(widened, tile_.rows);
}

}  // namespace hone::internal::cpu
