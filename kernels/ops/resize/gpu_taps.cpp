// One invocation for each element, or for four channels, with the taps of each axis in a table.
#include <bit>
#include <cmath>

#include "kernels/engines/copy/gpu/copy.hpp"
#include "kernels/ops/resize/resampling.hpp"

namespace hone::internal::resize {
namespace {

using namespace gpu;

// How far, at most, the first tap moves from one output to the next.
Index longest_step(const Sampler& sampler) {
  const double step = std::ceil(sampler.coordinate(1) - sampler.coordinate(0));
  return static_cast<Index>(std::clamp(step, 0.0, sampler.input - 1.0));
}

// The elements of the input that a launch may span, less those that the last output's taps add. One
// more row and column allow for rounding.
Index room_of(const Problem& problem, const Resampling& r, const Limits& limits) {
  const auto past = [](const Sampler& each) { return std::min(each.taps, each.input - 1); };
  return limits.usable_window() / element_bytes(problem.dtype()) -
         (past(r.rows) * r.columns.input + past(r.columns)) * r.depth;
}

Space space(const Problem& problem, const Limits& limits) {
  const Resampling r = Resampling::of(problem);
  if (room_of(problem, r, limits) < 4) {
    return Space::none(fmt::format("the rows that one output reads are past the limit of {} bytes",
                                   limits.usable_window()));
  }
  return Space{}
      .axis("vector", r.depth % 4 == 0 ? std::vector<Value>{1, 4} : std::vector<Value>{1}, 4)
      .launch_axis("group_size", group_sizes(problem.output().elements(), limits), 128);
}

// An element is an input's number and a weight.
Region add_taps(Plan& plan, const Sampler& sampler) {
  const auto pack = [sampler](const HostConstants&, std::span<float> packed) {
    auto next = packed.begin();
    for (Index at = 0; at < sampler.output; ++at) {
      const auto taps = sampler.taps_at(at);
      for (const auto& [input, weight] : std::span(taps).first(sampler.taps)) {
        *next++ = std::bit_cast<float>(static_cast<std::int32_t>(input));
        *next++ = static_cast<float>(weight);
      }
    }
  };
  return plan.add_constant(2 * sampler.taps * sampler.output, DataType::f32, pack).widened(2);
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Resampling r = Resampling::of(problem);
  const Index width = config.number("vector");
  const Index taps = r.rows.taps;
  const Shape sizes{r.planes, r.rows.output, r.columns.output, r.depth / width};
  const Shape to = strides_of(sizes);
  const Shape from = strides_of({r.planes, r.rows.input, r.columns.input, r.depth / width});
  const Index window = limits.usable_window();
  const std::vector<Reach> sides{
      {to, window / element_bytes(problem.dtype()) / width},
      {{from[0], from[1] * longest_step(r.rows), from[2] * longest_step(r.columns), 1},
       room_of(problem, r, limits) / width},
      {{0, 1, 1, 0}, window / (8 * taps)}};
  const auto within = [&](Part part, const Region& whole, Index height, Index columns) {
    part.first[3] *= width;
    part.sizes[3] *= width;
    return part.in(whole, strides_of({r.planes, height, columns, r.depth}));
  };

  Plan launches;
  const Region row_taps = add_taps(launches, r.rows);
  const Region column_taps = add_taps(launches, r.columns);
  for (const Part& part : fitted_parts(sizes, sides)) {
    Part read = part;
    for (const auto& [axis, sampler] : {std::pair(1, r.rows), {2, r.columns}}) {
      const Index end = sampler.first_input(part.first[axis] + part.sizes[axis] - 1) + taps;
      read.first[axis] = sampler.first_input(part.first[axis]);
      read.sizes[axis] = std::min(end, sampler.input) - read.first[axis];
    }
    const Region source = within(read, Region::input(problem), r.rows.input, r.columns.input);
    const Region target = within(part, Region::output(problem), r.rows.output, r.columns.output);
    const Index units = element_count(part.sizes);
    launches.add(Launch::over("kernels/ops/resize/resize.cl", units, config.number("group_size")))
        .stores_in_order()
        .define("RANK", 4)
        .define("TAPS", taps)
        .list("SIZES", part.sizes)
        .list("SOURCE_STRIDES", from)
        .list("TARGET_STRIDES", to)
        .pass("TOP", read.first[1])
        .pass("HEIGHT", read.sizes[1])
        .pass("LEFT", read.first[2])
        .pass("WIDTH", read.sizes[2])
        .pass("UNITS", units)
        .bind(Role::source, source, width)
        .bind(Role::second, row_taps.part(part.first[1] * taps, part.sizes[1] * taps))
        .bind(Role::constants, column_taps.part(part.first[2] * taps, part.sizes[2] * taps))
        .bind(Role::target, target, width);
  }
  return launches;
}

}  // namespace

Algorithm gpu_taps() { return gpu::planned(space, plan); }

}  // namespace hone::internal::resize
