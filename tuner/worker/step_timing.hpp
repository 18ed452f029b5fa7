// Timing a network's steps in their place, with the caches as the steps before leave them. The
// clock is read after each step of a whole run, once the device has finished it.
#pragma once

#include <span>
#include <vector>

#include "kernels/verify/network_operands.hpp"

namespace hone::internal {

// The seconds of each of steps_that_run(), in one run. On a GPU each includes a wait.
Result<std::vector<double>> time_steps(Session& session, const PortBuffers& ports);

// The wait to take from each of `steps`, leaving none under `floor`, for them to add up to `whole`:
// the time of a run that waits for nothing.
double wait_within(std::span<const double> steps, double whole, double floor);

// For each step, the median of `runs`.
std::vector<double> median_steps(const std::vector<std::vector<double>>& runs);

}  // namespace hone::internal
