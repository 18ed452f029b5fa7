#include "kernels/engines/product/cpu/integer_tiling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace hone::internal::cpu {
namespace {

// A wider image is cut into strips, so that a block has several rows for its halo.
constexpr Index kStripPixels = 128;

// Narrower pixels stay in order whatever the stride, so that neighbouring taps make one segment.
constexpr Index kSplitChannels = 64;

Size2 block_for(Size2 grid, Index pixels, Index tile_rows) {
  const auto even = [](Index extent, Index most) {
    return divide_up(extent, divide_up(extent, most));
  };
  Index width = even(grid.width, std::min(pixels, std::max(kStripPixels, pixels / grid.height)));
  if (grid.height == 1) width = std::min(round_up(width, tile_rows), grid.width);
  return {even(grid.height, std::max<Index>(pixels / width, 1)), width};
}

}  // namespace

BlockGrid::BlockGrid(Size2 whole, Index places, Index tile_rows)
    : size(whole),
      block(block_for(whole, places, tile_rows)),
      cuts{divide_up(size.height, block.height), divide_up(size.width, block.width)} {}

PaddedBlock::Place BlockGrid::place_of(Index index) const {
  const Index y = index / cuts.width % cuts.height * block.height;
  const Index x = index % cuts.width * block.width;
  return {index / cuts.area(),
          y,
          x,
          {std::min(block.height, size.height - y), std::min(block.width, size.width - x)}};
}

Index grain_for(Index blocks, Index threads) {
  return static_cast<Index>(
      std::bit_floor<std::uint64_t>(std::clamp<Index>(blocks / (2 * threads), 1, 8)));
}

Convolution IntegerTiling::convolution_of(const Problem& problem) {
  Convolution conv = Convolution::of(problem);
  if (conv.is_pointwise())
    conv.input = conv.output = {1, std::exchange(conv.batch, 1) * conv.input.area()};
  return conv;
}

IntegerTiling::IntegerTiling(const Convolution& convolution, std::shared_ptr<const Phases> all,
                             Isa isa, const Settings& settings)
    : conv(convolution),
      phases(std::move(all)),
      dot(settings.dot),
      shape(shape_of(isa, dot)),
      lanes(lanes_of(isa)),
      width(settings.vectors * lanes),
      panels(divide_up(conv.group_outputs(), width)),
      columns(round_up(conv.group_outputs(), lanes)),
      chunk(dot == Dot::amx ? 32 * (4 / settings.vectors)
                            : (isa == Isa::neon ? 24 : 8) * shape.rows),
      grid(phases->grid(), settings.block_pixels, shape.rows),
      padded(conv, *phases, grid.block, conv.group_channels(), shape.element,
             conv.group_channels() >= kSplitChannels || conv.stride.width > conv.kernel.width) {
  const Index pixel = conv.group_channels() * shape.element;
  Index offset = 0;
  for (const Phase& down : phases->rows) {
    for (const Phase& across : phases->columns) {
      const std::vector<Phase::Tap>& taps = across.taps;
      const auto are_apart = [&](const Phase::Tap& a, const Phase::Tap& b) {
        return padded.offset_of(down.taps[0], b) - padded.offset_of(down.taps[0], a) != pixel;
      };
      const bool is_one_run = !down.taps.empty() && !taps.empty() &&
                              std::ranges::adjacent_find(taps, are_apart) == taps.end();
      Part part{&down, &across, is_one_run ? std::ssize(taps) : 1, 0, offset};
      part.depth = std::ssize(down.taps) * std::ssize(taps) / part.run * segment_bytes(part);
      offset += part.depth * (conv.groups * columns + lanes);
      parts.push_back(part);
    }
  }
}

double IntegerTiling::cycles(Index threads) const {
  constexpr double kFinishing = 4;  // For each vector of the output.
  constexpr double kStretch = 40;   // For each row of a block.
  constexpr double kUnit = 150;
  constexpr double kFarBytes = 12;   // In a cycle: from another core or from memory,
  constexpr double kNearBytes = 40;  // and from the second cache.
  constexpr double kCacheBytes = 400e3;
  constexpr std::array kWordCycles{1.0, 0.5, 0.5, 0.3, 0.09, 1.5};  // Of each Dot.
  const double word = kWordCycles[static_cast<int>(dot)];
  const double vectors = 1.0 * columns / lanes / panels;
  const Size2 block = grid.block;
  double depth = 0;
  for (const Part& part : parts) depth += 1.0 * part.depth / std::ssize(parts);
  const Index rows = dot == Dot::amx ? round_up(rows_of(block), shape.rows) : block.area() + 1;
  const double weights = depth * vectors * lanes;
  const double unit = rows * (vectors + (vectors < 3 ? 0.25 : 0)) * depth / 4 * word +
                      weights / kNearBytes + block.area() * std::max(vectors, 3.0) * kFinishing +
                      block.height * kStretch + kUnit;

  // It reads the input of each block that it meets, and its weights again if they outgrow its
  // cache.
  const double own = std::ceil(1.0 * units() / threads);
  const double fills = std::ceil(own / block_units());
  const double distinct = std::min<double>(own, conv.groups * block_units());
  const double readings = distinct * weights > kCacheBytes ? own : distinct;
  const double spills = padded.bytes() > kCacheBytes ? own : fills;
  return own * unit + (spills * padded.bytes() + readings * weights / 2) / kFarBytes;
}

}  // namespace hone::internal::cpu
