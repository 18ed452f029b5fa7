#include "kernels/engines/product/gpu/matrices.hpp"

#include <algorithm>

namespace hone::internal::gpu {
namespace {

// What one launch takes: several whole matrices, or some rows of one.
Product largest_matrices(const Convolution& c, const Limits& limits) {
  Product p = Product::of(c);
  const Index window = limits.usable_window() / element_bytes(c.dtype);
  const Index row = std::max(p.channels, p.columns);
  const Index weights = (round_up(p.channels, 4) + 1) * p.quads() * 4;  // As if they were packed.
  p.groups = std::max<Index>(images_per_dispatch(c.groups, window, {c.batch * row, weights}), 1);
  p.images = images_per_dispatch(c.batch, window, {row});
  return p;
}

Plan plan_matrices(const Problem& problem, const Tiling& tiling, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  const Product largest = largest_matrices(c, limits);
  const Index weights = largest.channels * largest.columns;
  Plan launches;
  ProductPlanner planner(launches, largest, tiling);
  for (Index matrix = 0; matrix < c.groups; matrix += largest.groups) {
    for (Index top = 0; top < c.batch; top += largest.images) {
      Product p = largest;
      p.groups = std::min(p.groups, c.groups - matrix);
      p.images = std::min(p.images, c.batch - top);
      const Index first = matrix * c.batch + top;
      const Index rows = p.groups * p.images;
      planner.add(p, Region::input(problem).part(first * p.channels, rows * p.channels),
                  Region::output(problem).part(first * p.columns, rows * p.columns),
                  Region::input(problem, 1).part(matrix * weights, p.groups * weights),
                  !c.transposed);
    }
  }
  return launches;
}

}  // namespace

Algorithm matrix_products(Style style) {
  return planned(
      [style](const Problem& problem, const Limits& limits) {
        const Convolution c = Convolution::of(problem);
        const Product p = largest_matrices(c, limits);
        const double runs = Passes::of(p, c).runs * c.groups / p.groups;
        return tiling_space(p, style, limits, {runs});
      },
      [style](const Problem& problem, const Config& config, const Limits& limits) {
        return plan_matrices(problem, tiling_of(config, style), limits);
      });
}

}  // namespace hone::internal::gpu
