#include "kernels/engines/pointwise/gpu/byte_runs.hpp"

#include "kernels/engines/pointwise/gpu/byte_epilogue.hpp"

namespace hone::internal::gpu {
namespace {

Space byte_runs_space(const Problem& problem, const Limits& limits) {
  const Index count = problem.output().elements();
  const double seconds = seconds_of(
      {.bytes = 1.0 * problem.bytes(), .instructions = 12.0 * count, .chain = 2}, limits);
  return Space{}
      .launch_axis("group_size", group_sizes(divide_up(count, 4), limits), 128)
      .estimate([seconds](const Config&) { return seconds; });
}

// Whole words, as many as fit a window at a time, and then the bytes that are left.
Plan byte_runs_plan(const Problem& problem, const Config& config, const Limits& limits) {
  Plan plan;
  const Region constants = add_quantised_constants(plan, problem, 0, {});
  const Index total = problem.output().elements();
  for (Index first = 0; first < total;) {
    const Index width = total - first < 4 ? 1 : 4;
    const Index units = std::min(total - first, limits.usable_window()) / width;
    Launch& launch = plan.add(Launch::over("kernels/engines/pointwise/gpu/byte_runs.cl", units,
                                           config.number("group_size")));
    launch.pass("UNITS", units)
        .bind(Role::source, Region::input(problem).part(first, units * width), width);
    bind_quantised(launch, problem, constants, Region::output(problem).part(first, units * width),
                   width);
    first += units * width;
  }
  return plan;
}

}  // namespace

Algorithm byte_runs_algorithm() { return planned(byte_runs_space, byte_runs_plan); }

}  // namespace hone::internal::gpu
