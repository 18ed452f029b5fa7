// A conv, deconv or gemm in narrow arithmetic: quantised, or in f16. narrow.cl says how it tiles.
#pragma once

#include "kernels/engines/product/gpu/product.hpp"

namespace hone::internal::gpu {

struct Narrowing {
  bool is_integer = false;
  bool has_matrix = false;  // It runs on matrix units, which add in 32 bits.
};

// A product, how it is shared out, and what follows from that.
struct NarrowTiled {
  Product product;
  Narrowing kind;
  Index element = 1;  // The bytes of an input.

  Index group_x = 1;
  Index group_y = 1;
  Index slices = 1;
  Index tile_rows = 1;
  Index tile_columns = 4;
  Index turn_steps = 1;

  Index unit_terms() const { return kind.is_integer ? 16 : 8; }
  Index step_terms() const { return (kind.has_matrix ? 4 : 1) * unit_terms(); }
  Index terms() const {
    return product.terms() / divide_up(product.channels, 4) * product.channels;
  }
  Index steps() const { return divide_up(terms(), step_terms()); }
  Index turns() const { return divide_up(steps(), turn_steps * slices); }

  // The elements of one load, and the loads of a unit.
  Index source_width() const;
  Index pieces() const { return unit_terms() / source_width(); }

  Index tile_quads() const { return tile_columns / 4; }
  Index packed_quads() const { return round_up(product.quads(), kind.has_matrix ? 4 : 1); }
  Index layer_vectors() const {
    return (4 + steps() * (kind.has_matrix ? 16 : 4)) * packed_quads();
  }

  Index group_size() const { return group_x * group_y * slices; }
  Index block_rows() const { return group_y * tile_rows; }
  Index block_quads() const { return group_x * tile_quads(); }
  Index blocks() const {
    return product.layers() * divide_up(product.rows(), block_rows()) *
           divide_up(product.quads(), block_quads());
  }

  // Of the meeting of the slices.
  Index round_quads() const {
    return std::clamp<Index>(1024 / (tile_rows * group_size()), 1, tile_quads());
  }
  Index shared_words() const {
    return slices > 1 ? 4 * round_quads() * tile_rows * group_size() : 0;
  }

  Index registers() const;  // Of one invocation, for its sums and for what a turn loads.
};

Algorithm narrow_product(Narrowing kind);

}  // namespace hone::internal::gpu
