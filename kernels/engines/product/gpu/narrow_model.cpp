#include "kernels/engines/product/gpu/narrow_model.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal::gpu {

double narrow_cycles(const NarrowTiled& t, const Limits& limits) {
  const Product& p = t.product;
  const double tiles = 1.0 * t.tile_rows * t.tile_quads();
  const double warps = std::ceil(t.group_size() / kWarp);
  const double each_quad =
      t.kind.has_matrix ? 7
                        : (!t.kind.is_integer ? 20 : (limits.dot == Limits::Dot::none ? 90 : 24));
  const double loads = t.tile_rows * t.pieces() + t.tile_quads() * (t.kind.has_matrix ? 2 : 4);
  const double issued = tiles * each_quad +
                        t.pieces() * (10 + t.tile_rows * (p.is_padded() ? 6 : 2)) + loads +
                        (t.element == 4 ? 4 * t.tile_rows : 0);
  const double bytes =
      t.step_terms() * (t.block_rows() * t.element + 4.0 * t.block_quads() * 16 / t.unit_terms());
  const double busy =
      std::max({warps * issued / kIssueRate, warps * loads * (t.kind.has_matrix ? 6 : 3),
                t.slices * bytes / 26});
  const double groups = std::ceil(1.0 * t.blocks() / limits.compute_units);
  const double resident =
      std::clamp(std::floor(2048 / ((t.registers() + 32) * warps)), 1.0, groups);
  const double alone =
      t.turns() * (1.4 * kLatency + t.turn_steps * issued * 1.5) + 2 * kLatency +
      (t.slices > 1 ? 150.0 * t.tile_quads() / t.round_quads() + 10 * t.slices : 0);
  const double work =
      groups * (t.turns() * t.turn_steps * busy + warps * tiles * (t.slices > 1 ? 8 : 0) +
                warps / t.slices * tiles * 20);
  const bool is_large = t.group_size() > (limits.has_fast_shared_memory ? 512 : 128) ||
                        (!limits.has_fast_shared_memory && (t.registers() > 64 || t.slices > 1));
  return (kLaunch + std::hypot(work, groups / resident * alone)) * (is_large ? 1.3 : 1);
}

}  // namespace hone::internal::gpu
