// One pass over both inputs, whatever their layout: whole vectors, then the elements left over.
#include <algorithm>

#include "kernels/backends/gpu/plan.hpp"

namespace hone::internal::add {
namespace {

using namespace gpu;

Space space(const Problem& problem, const Limits& limits) {
  const Index count = element_count(problem.output().shape);
  return Space{}
      .launch_axis("group", group_sizes(count, limits), 128)
      .axis("tile", up_to(divide_up(count, 1024), {1, 2, 4, 8}), count < (1 << 20) ? 1 : 2)
      .axis("vector", count < 4 ? std::vector<Value>{1} : std::vector<Value>{1, 4}, 4);
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Index count = element_count(problem.output().shape);
  const Index window = limits.usable_window() / element_bytes(problem.dtype());
  const Index tile = config.number("tile");
  Plan launches;
  for (Index first = 0; first < count;) {
    const Index width = count - first < 4 ? 1 : config.number("vector");
    const Index units = std::min(count - first, window) / width;
    const auto part = [&](const Region& region) { return region.part(first, units * width); };
    launches
        .add(Launch::over("kernels/ops/add/add.cl", divide_up(units, tile), config.number("group")))
        .define(problem.activation())
        .define("TILE", tile)
        .pass("UNITS", units)
        .bind(Role::source, part(Region::input(problem, 0)), width)
        .bind(Role::second, part(Region::input(problem, 1)), width)
        .bind(Role::target, part(Region::output(problem)), width);
    first += units * width;
  }
  return launches;
}

}  // namespace

Algorithm gpu_vectors() { return gpu::planned(space, plan); }

}  // namespace hone::internal::add
