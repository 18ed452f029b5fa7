#include "kernels/engines/product/gpu/tiling_model.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal::gpu {
namespace {

// The costs are rounded from a fit to timings of some 2,000 tilings on an H100 and an H200, which
// the model follows to about 10%. Elsewhere they only say which way each parameter pulls.
constexpr double kRegisters = 2048;  // Of a unit, for each lane of a warp.

// In cycles.
constexpr double kSharedRead = 1.4;
constexpr double kCachedRead = 3.6;
constexpr double kIssue = 1.35;  // For a warp that has its unit to itself.
constexpr double kStore = 85;

// In instructions.
constexpr double kSourceLoad = 34;
constexpr double kWeightLoad = 17;
constexpr double kTurn = 20;

// In bytes a cycle, for one unit.
constexpr double kCacheRate = 26;

constexpr double kTexelAddressing = 1.05;
constexpr double kEmulatedStaging = 1.75 * kEmulatedSharing;  // It has a barrier at every step.

// Resources that are about equally busy also get in each other's way.
double soft_max(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

// Large groups and tiles are past what some GPUs can launch or keep in registers, and measured a
// little worse than modelled, so they must promise more.
double caution(const Tiling& tiling, const Limits& limits) {
  const bool is_large = tiling.group_size() > (limits.has_fast_shared_memory ? 256 : 128);
  const bool may_spill = tiling.buffers == 0 && tiling.tile_rows * tiling.tile_columns > 32;
  return (is_large || tiling.group_size() < 128 ? 1.15 : 1) * (may_spill ? 2 : 1);
}

// The fit is of staged tilings on a GPU that has shared memory. There, a tile that loads its own
// factors takes longer than modelled; elsewhere staging does.
double mismatch(const Tiling& tiling, const Limits& limits) {
  if (tiling.buffers > 0) return limits.has_fast_shared_memory ? 1 : kEmulatedStaging;
  const bool could_stage = limits.has_fast_shared_memory && tiling.slices == 1;
  return (could_stage ? 2 : 1) * (tiling.uses_image ? kTexelAddressing : 1);
}

}  // namespace

double modelled_cycles(const Tiled& tiled, const Limits& limits) {
  if (limits.is_mobile()) return mobile_cycles(tiled, limits);
  const Product& p = tiled.product;
  const Tiling& t = tiled.tiling;
  const bool is_staged = t.buffers > 0;
  const double terms = t.depth / 4.0;
  const double quads = t.tile_rows * t.tile_columns / 4.0;
  const double warps = std::ceil(t.group_size() / kWarp);

  // One step of one group: how long it keeps a unit busy, and how long it takes alone.
  const double staged = is_staged ? tiled.source_loads() + tiled.weight_loads() : 0;
  const double loading =
      is_staged ? tiled.source_loads() * kSourceLoad + tiled.weight_loads() * kWeightLoad
                : terms * t.tile_rows * kWeightLoad;
  const double reads = terms * (t.tile_rows + p.lanes() * t.tile_columns / 4.0);
  const double issued =
      terms * p.lanes() * quads * 4 + reads + loading + kTurn + (tiled.source_width() == 1 ? 6 : 0);
  const double bytes = 16.0 * t.step() * (t.block_rows() + p.lanes() * t.block_quads());
  const double busy = soft_max(
      warps * soft_max(issued / kIssueRate, reads * (is_staged ? kSharedRead : kCachedRead)),
      bytes / kCacheRate);
  const double alone = is_staged ? soft_max(issued * kIssue, kLatency) + warps * 3 / t.buffers
                                 : issued * kIssue + kLatency;

  // The groups of the busiest unit, and how many of them it holds at once.
  const double groups = std::ceil(1.0 * tiled.blocks() * t.split / limits.compute_units);
  const double registers = 48 + 4 * (quads + t.tile_rows + staged);
  const double room =
      std::min(kRegisters / (registers * warps),
               limits.unit_shared_bytes / std::max(16.0 * tiled.shared_vectors(), 1.0));
  const double resident = std::clamp(std::floor(room), 1.0, groups);
  const double waves = groups / resident;

  // Phases with fewer taps even out only among the groups of a unit.
  const double share = p.mean_terms() / p.terms();
  const double steps = tiled.part_steps() * (share + (1 - share) / groups);
  double cycles = kLaunch + steps * soft_max(groups * busy * (1 + 0.1 / resident), waves * alone);
  cycles += waves * (kLatency + (t.slices > 1 ? quads * (60 + 9 * t.slices) : 0));
  cycles += groups * warps / t.slices * quads * kStore * (tiled.target_width() == 1 ? 1.15 : 1);
  if (t.split > 1) cycles += pass_cycles(8.0 * tiled.partial_sums(), limits);
  return cycles * caution(t, limits) * mismatch(t, limits);
}

}  // namespace hone::internal::gpu
