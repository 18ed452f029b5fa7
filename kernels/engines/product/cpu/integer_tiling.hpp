// How integer_product.hpp cuts a layer, and what that should cost.
#pragma once

#include <memory>

#include "kernels/engines/product/cpu/integer_layer.hpp"
#include "kernels/engines/product/cpu/padded_block.hpp"

namespace hone::internal::cpu {

// Each image of a grid, in even blocks of at most so many places.
struct BlockGrid {
  BlockGrid(Size2 whole, Index places, Index tile_rows);

  PaddedBlock::Place place_of(Index index) const;

  Size2 size;
  Size2 block;
  Size2 cuts;
};

// Each piece of the work copies its blocks, so pieces of less than a few blocks would repeat that.
Index grain_for(Index blocks, Index threads);

struct IntegerTiling {
  struct Settings {
    Dot dot;
    Index vectors;
    Index block_pixels;

    static Settings of(const Config& config) {
      return {dot_of(config), config.number("vectors"), config.number("block_pixels")};
    }
  };

  // One phase down and one across. Its weights are each group's panels, and then a panel of ones.
  struct Part {
    const Phase* rows;
    const Phase* columns;
    Index run;      // The taps across that make one segment.
    Index depth;    // In bytes, of one column's weights.
    Index weights;  // Where they start.
  };

  // A layer whose pixels stand alone is one long row.
  static Convolution convolution_of(const Problem& problem);

  IntegerTiling(const Convolution& convolution, std::shared_ptr<const Phases> all, Isa isa,
                const Settings& settings);

  Index blocks() const { return conv.batch * grid.cuts.area(); }
  Index block_units() const { return std::ssize(parts) * panels; }  // For one group.
  Index units() const { return blocks() * conv.groups * block_units(); }

  // The rows of a product. AMX takes them evenly spaced, with those in the halo.
  Index row_pitch(Index pixels) const { return dot == Dot::amx ? padded.row_places() : pixels; }
  Index rows_of(Size2 size) const { return (size.height - 1) * row_pitch(size.width) + size.width; }
  Index segment_bytes(const Part& part) const {
    return round_up(part.run * conv.group_channels(), shape.step) * shape.element;
  }

  // A thread has the sums, the rows' sums, the rows' places and the input, which tiles read past.
  Index row_sums_at() const { return 4 * (chunk + 1) * width; }
  Index places_at() const { return round_up(row_sums_at() + 4 * (chunk + 1) * lanes, 8); }
  Index input_at() const { return round_up(places_at() + 8 * (rows_of(grid.block) + 1), 64); }
  Index slot_bytes() const {
    return 4 * slot_floats(divide_up(input_at() + padded.bytes() + 16 * padded.step() + 128, 4));
  }

  Index weight_bytes() const {
    return parts.back().weights + parts.back().depth * (conv.groups * columns + lanes);
  }

  // Of the busiest of so many threads.
  double cycles(Index threads) const;

  Convolution conv;
  std::shared_ptr<const Phases> phases;
  Dot dot;
  DotShape shape;
  Index lanes;
  Index width;    // Of a full panel.
  Index panels;   // Of a group,
  Index columns;  // and their width in all.
  Index chunk;    // The rows that are multiplied and then finished.
  BlockGrid grid;
  PaddedBlock padded;
  std::vector<Part> parts;
};

}  // namespace hone::internal::cpu
