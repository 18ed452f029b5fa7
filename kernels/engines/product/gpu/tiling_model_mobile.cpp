// A tiling's cost as Mesa's compilers count it for Mali and Adreno.
#include <algorithm>
#include <cmath>

#include "kernels/engines/product/gpu/tiling_model.hpp"

namespace hone::internal::gpu {
namespace {

constexpr double kMobileThreads = 128;  // That a unit needs to be busy.

// The compilers count nothing for a barrier's wait.
constexpr double kBarriers = 1.05;

InvocationWork work_of_turn(const Tiled& tiled, Architecture architecture) {
  const Product& p = tiled.product;
  const Tiling& t = tiled.tiling;
  const double terms = t.depth / 4.0;
  const double products = terms * p.lanes() * t.tile_rows * t.tile_columns;
  const double weights = terms * p.lanes() * t.tile_columns / 4;
  const double each_input = tiled.source_width() == 1 ? p.lanes() : 1;

  // An Adreno counts the instructions for addresses in full, and waits after some.
  const double addressing = is_adreno(architecture) ? 1 : 0.3;
  if (t.buffers > 0) {
    const double staged = tiled.source_loads() + tiled.weight_loads();
    const double bounds = p.is_padded() ? 45 + 35.0 * tiled.source_loads() : 0;
    return {.arithmetic = 0.9 * products + addressing * (80 + 8 * staged + bounds),
            .loads = each_input * tiled.source_loads() + tiled.weight_loads(),
            .shared = terms * t.tile_rows + weights + staged};
  }
  const double row = (p.is_padded() ? 14 : 2) + (each_input > 1 ? (p.is_padded() ? 20 : 4) : 0);
  const double place = p.kernel.area() > 1 ? 70 * terms : 30 + 6 * terms;
  return {.arithmetic = products + addressing * (place + terms * row * t.tile_rows),
          .loads = terms * t.tile_rows * each_input + (t.uses_image ? 0 : weights),
          .texels = t.uses_image ? weights : 0};
}

// Beside its sums an invocation holds each row's inputs and where its window is. With staging, the
// compilers load much of a step's factors before they multiply.
double registers_of(const Tiled& tiled, Architecture architecture) {
  const Product& p = tiled.product;
  const Tiling& t = tiled.tiling;
  const double sums = t.tile_rows * t.tile_columns * (tiled.leg_steps() > 0 ? 2.0 : 1);
  if (t.buffers > 0) {
    const double factors = t.depth / (is_adreno(architecture) ? 16.0 : 8.0);
    const double held = sums * (1 + factors + (t.slices > 1 ? 1 : 0)) + 18 +
                        (p.is_padded() ? 7.0 : 5) * tiled.source_loads() +
                        4.0 * tiled.weight_loads();
    // All of a group's waves wait at its barriers, so on an Adreno they share the registers.
    if (!is_adreno(architecture)) return held;
    return held * (t.group_size() <= 64 ? 0.55 : std::max(t.group_size() / 256.0, 1.0));
  }
  const double place = p.kernel.area() == 1 || p.channels <= 4 ? 14 : 21;
  return sums + t.tile_rows * (p.lanes() + (p.is_padded() ? 3.0 : 1)) + place +
         (p.by_phase ? 4 : 0);
}

}  // namespace

double mobile_cycles(const Tiled& tiled, const Limits& limits) {
  const Product& p = tiled.product;
  const Tiling& t = tiled.tiling;
  const Architecture architecture = limits.architecture;
  const double sums = t.tile_rows * t.tile_columns;
  const InvocationWork ends{.arithmetic = 100 + 30.0 * t.tile_rows + 3 * sums,
                            .loads = t.tile_columns / 4.0,
                            .stores = sums / tiled.target_width(),
                            .shared = t.slices > 1 ? sums / 2 : 0};
  const double steps = tiled.part_steps() * p.mean_terms() / p.terms();
  const double invocations = 1.0 * tiled.blocks() * t.split * t.group_size();
  const double work =
      invocations * (steps * cost_on(architecture, work_of_turn(tiled, architecture)) +
                     cost_on(architecture, ends));
  const double idle = std::sqrt(std::max(kMobileThreads * limits.compute_units / invocations, 1.0));

  // Of equal tiles, a group of the usual size with a square block shares most in the cache.
  const double usual = is_adreno(architecture) ? 128 : 64;
  const double shape = 1 + 0.02 * std::abs(std::log2(t.group_size() / usual)) +
                       0.01 * std::abs(std::log2(4.0 * t.block_quads() / t.block_rows()));
  const double cycles = work / (kWarp * kIssueRate * limits.compute_units) * idle * shape *
                        pressure_on(architecture, registers_of(tiled, architecture)) *
                        (t.buffers > 0 || t.slices > 1 ? kBarriers : 1);
  return kLaunch + cycles + (t.split > 1 ? pass_cycles(8.0 * tiled.partial_sums(), limits) : 0);
}

}  // namespace hone::internal::gpu
