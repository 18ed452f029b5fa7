#include "kernels/gpu/tiling_model.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal::gpu {
namespace {

constexpr double kLaunch = 4000;
constexpr double kLatency = 500;
constexpr double kBytesPerCycle = 24;

}  // namespace

double pass_cycles(double bytes, const Limits& limits) {
  return kLaunch + bytes / (kBytesPerCycle * limits.compute_units);
}

double modelled_cycles(const Tiled& tiled, const Limits& limits) {
  const Product& p = tiled.product;
  const Tiling& t = tiled.tiling;
  const double terms = t.depth / 4.0;
  const double quads = t.tile_columns / 4.0;
  const double warps = std::ceil(t.group_size() / 32.0);
  const double per_load = tiled.source_width() == 4 ? 10 : 18;
  const double multiplies = terms * p.lanes() * t.tile_rows * t.tile_columns;
  const double reads = terms * (t.tile_rows + p.lanes() * quads);
  const double loads = tiled.source_loads() + tiled.weight_loads();
  double issued = multiplies + reads + 20;
  double memory = 0;
  if (t.buffers > 0) {
    issued += tiled.source_loads() * per_load + tiled.weight_loads() * 5;
    memory = 2 * reads + 8 * loads;
  } else {
    issued += terms * t.tile_rows * per_load;
    memory = 4 * reads;
  }
  const double bytes = 16.0 * t.step() * (t.block_rows() + p.lanes() * t.block_quads());
  const double busy = std::max(warps * std::max(issued / 4, memory), bytes / 40);
  const double registers = 40 + t.tile_rows * (t.tile_columns + 4) + 4 * loads;
  const double resident = std::max(1.0, std::floor(2048 / (registers * warps)));
  const double groups = std::ceil(1.0 * tiled.blocks() * t.split / limits.compute_units);
  const double waves = std::ceil(groups / resident);
  const double wait = (t.buffers > 0 ? std::max(issued * 1.3, kLatency) : issued + kLatency) +
                      (t.buffers == 1 ? 60 : 30);
  double cycles = kLaunch + tiled.part_steps() * std::hypot(groups * busy, waves * wait);
  cycles += waves * (2 * kLatency + (t.slices > 1 ? t.tile_rows * quads * (30 + 4 * t.slices) : 0));
  cycles += groups * warps * t.tile_rows * quads * (tiled.target_width() == 4 ? 8 : 16);
  if (t.split > 1) cycles += pass_cycles(8.0 * tiled.partial_sums(), limits);
  return cycles;
}

}  // namespace hone::internal::gpu
