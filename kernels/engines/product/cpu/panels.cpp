#include "kernels/engines/product/cpu/panels.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"

namespace hone::internal::cpu {
namespace {

Index packed_width(Isa isa, Index columns, Tile tile) {
  const Index rest = columns % tile.columns;
  return columns - rest + (rest > 0 ? panel_width(isa, rest) : 0);
}

std::vector<Tile> tiles_for(Isa isa, Index rows, Index columns) {
  std::vector<Tile> tiles;
  for (const int vectors : {1, 2, 3, 4, 8}) {
    const Tile tile{most_tile_rows(isa, vectors), Index{vectors} * lanes_of(isa)};
    // Low, wide tiles load B too often for anything but a few rows.
    if (tile.rows <= 2 && rows > 4) break;
    tiles.push_back(tile);
    if (tile.columns >= columns) break;
  }
  return tiles;
}

}  // namespace

// A core starts two multiplications and two loads a cycle, and takes four cycles over a
// multiplication. Loads break ties.
double step_operations(Isa isa, Index rows, Index columns, Tile tile) {
  const auto tiles = static_cast<double>(divide_up(rows, tile.rows));
  const double height = rows / tiles;
  const auto panel = [&](Index width) {
    const double vectors = static_cast<double>(panel_width(isa, width)) / lanes_of(isa);
    const double loads = height + 2 * vectors;
    return tiles * (std::max({height * vectors, height + vectors, 9.0}) + loads / 10);
  };
  const Index full = columns / tile.columns;
  const Index rest = columns % tile.columns;
  return full * panel(tile.columns) + (rest > 0 ? panel(rest) : 0);
}

Tile Tile::of(const Config& config) {
  const std::string_view text = config.word("tile");
  const std::size_t cross = text.find('x');
  return {*parse_integer(text.substr(0, cross)), *parse_integer(text.substr(cross + 1))};
}

Tile best_tile(Isa isa, Index rows, Index columns) {
  return std::ranges::min(tiles_for(isa, rows, columns), {},
                          [&](Tile tile) { return step_operations(isa, rows, columns, tile); });
}

void add_tile_axis(Space& space, Isa isa, Index rows, Index columns) {
  const auto name_of = [](Tile tile) {
    return Value(fmt::format("{}x{}", tile.rows, tile.columns));
  };
  std::vector<Value> names;
  std::ranges::transform(tiles_for(isa, rows, columns), std::back_inserter(names), name_of);
  space.axis("tile", std::move(names), name_of(best_tile(isa, rows, columns)));
}

Index Panels::bytes(Isa isa, const Sizes& sizes, Tile tile) {
  return sizes.matrices * (sizes.depth + 1) * packed_width(isa, sizes.columns, tile) * 4;
}

Result<Panels> Panels::allocate(Isa isa, const Sizes& sizes, Tile tile) {
  Panels panels;
  panels.sizes_ = sizes;
  panels.tile_ = tile;
  panels.last_width_ = panel_width(isa, sizes.columns % tile.columns);
  panels.width_ = packed_width(isa, sizes.columns, tile);
  HONE_ASSIGN(panels.data_, HostBuffer::allocate(bytes(isa, sizes, tile)));
  for (Index matrix = 0; panels.width_ > sizes.columns && matrix < sizes.matrices; ++matrix) {
    const Column last = panels.column(matrix, sizes.columns / tile.columns * tile.columns);
    std::fill_n(last.first, (sizes.depth + 1) * last.stride, 0.0F);
  }
  return panels;
}

Panels::Column Panels::column(Index matrix, Index index) {
  Product product;
  select(product, matrix, index / tile_.columns);
  return {const_cast<float*>(product.bias) + index % tile_.columns, product.b_stride};
}

std::vector<Index> strided_rows(Index rows, Index stride) {
  std::vector<Index> offsets(rows);
  for (Index row = 0; row < rows; ++row) offsets[row] = row * stride;
  return offsets;
}

}  // namespace hone::internal::cpu
