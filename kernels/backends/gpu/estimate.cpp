#include "kernels/backends/gpu/estimate.hpp"

#include <algorithm>

namespace hone::internal::gpu {
namespace {

constexpr double kLaterLaunch = 8000;  // In cycles.
constexpr double kPassRate = 19;       // In bytes a cycle, for one unit.

}  // namespace

double seconds_of(const Work& work, const Limits& limits) {
  const double issuing = work.instructions / (kWarp * kIssueRate * limits.compute_units);
  const double moving = work.bytes / (kPassRate * limits.compute_units);
  const double launching = kLaunch + (work.launches - 1) * kLaterLaunch;
  return (launching + std::max(issuing, moving) + work.chain * kLatency) / limits.clock;
}

double pass_cycles(double bytes, const Limits& limits) {
  return kLaterLaunch + bytes / (kPassRate * limits.compute_units);
}

Rates rates_of(const Limits& limits) {
  const double cycles = limits.compute_units * limits.clock;
  return {.flops = 2 * kWarp * kIssueRate * cycles,
          .bytes = kPassRate * cycles,
          .launch = kLaunch / limits.clock};
}

}  // namespace hone::internal::gpu
