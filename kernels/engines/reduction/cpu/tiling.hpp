// How the CPU cuts a reduction into tiles. A tile is a piece of each of a block of neighbouring
// lines, which are its rows if the innermost dimension is reduced, and otherwise its columns.
//
// A short innermost reduced dimension below a longer one, as in a group norm in NHWC, is taken as
// columns too: a line is then `bundle` neighbouring columns.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/engines/reduction/cpu/simd/sweeps.hpp"
#include "kernels/geometry/reduction.hpp"

namespace hone::internal::cpu {

// Of rows or columns that are lines, or parts of lines, in one tile.
inline constexpr Index kWidestTile = 512;

inline constexpr Index kMostTileFloats = 1 << 17;

// The dimensions that tiles lie in, and the others.
struct TilePlane {
  explicit TilePlane(const Reduction& r) : outer(r.view) {
    std::vector<Reduction::Dimension>& rest = outer.dimensions;
    const auto take = [&](bool is_reduced) {
      if (rest.empty() || rest.back().is_reduced != is_reduced) return Index{1};
      const Index size = rest.back().size;
      rest.pop_back();
      return size;
    };
    const Index innermost = take(true);
    lines = take(false);
    const Index above = rest.empty() ? 1 : rest.back().size;
    const bool weighs_places = r.has_weights() && r.channels == 0;
    along_rows = innermost == 1 ? r.channels > 0 && above == 1
                                : innermost > 64 || innermost >= above || weighs_places;
    bundle = along_rows ? 1 : innermost;
    length = along_rows ? innermost : take(true);
    pitch = along_rows ? length : lines * bundle;
  }

  // Rows should stay in the first cache from sweep to sweep. Columns are best wide, for long
  // streams. Short ones should stay in the second cache and leave blocks for every thread, while
  // threads had better share long ones, for which merging costs little.
  Index best_width(bool maps, Index threads) const {
    const Index width = lines * bundle;
    const Index share = width / divide_up(threads, outer.lines());
    Index best = std::min(4096 / length, share);
    if (!along_rows && length >= 256 * threads) {
      best = std::bit_ceil<std::size_t>(width);
    } else if (!along_rows) {
      best = std::min(maps ? 32768 / length : kWidestTile, share < width ? share / 4 : kWidestTile);
      best = std::max<Index>(best, 64);
    }
    return std::bit_floor<std::size_t>(std::clamp<Index>(best, 1, kWidestTile));
  }

  Reduction::View outer;
  bool along_rows;
  Index lines;
  Index bundle;
  Index length;
  Index pitch;
};

struct Tiling : TilePlane {
  struct Block {
    Index first;  // Of the lines of the whole tensor.
    Index lines;
    Index offset;
  };

  struct Tile {
    Index first;  // Its place in its lines.
    Index length;
    Index offset;
    Index rows;
    Index columns;
  };

  // Threads may share a block, each taking some of its `parts`.
  Tiling(const Reduction& r, Isa isa, Index width, Index wanted_parts)
      : TilePlane(r),
        block(std::clamp<Index>(width / bundle, 1, lines)),
        blocks(divide_up(lines, block)),
        segment(divide_up(length, segments_for(isa, wanted_parts))),
        segments(divide_up(length, segment)),
        tiles(outer.length() * segments),
        parts(std::min(wanted_parts, tiles)) {}

  Index units() const { return outer.lines() * blocks * parts; }
  Index tile_floats() const { return block * bundle * segment; }

  Block block_at(Index index) const {
    const Index first = index % blocks * block;
    return {index / blocks * lines + first, std::min(block, lines - first),
            outer.offset(false, index / blocks) + first * (along_rows ? pitch : bundle)};
  }

  Tile tile_at(const Block& of, Index index) const {
    const Index first = index % segments * segment;
    const Index count = std::min(segment, length - first);
    return {index / segments * length + first, count,
            of.offset + outer.offset(true, index / segments) + first * (along_rows ? 1 : pitch),
            along_rows ? of.lines : count, along_rows ? count : of.lines * bundle};
  }

  Index block;    // The lines in one.
  Index blocks;   // In one plane.
  Index segment;  // Of a line, in one tile.
  Index segments;
  Index tiles;  // Of one block.
  Index parts;

 private:
  Index segments_for(Isa isa, Index wanted_parts) const {
    const Index longest = std::min(kMostSweepSteps * (along_rows ? lanes_of(isa) : 1),
                                   kMostTileFloats / (block * bundle));
    const Index for_parts = divide_up(wanted_parts, outer.length());
    return round_up(divide_up(length, longest), for_parts);
  }
};

}  // namespace hone::internal::cpu
