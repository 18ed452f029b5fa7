#include "tuner/worker/step_timing.hpp"

#include <algorithm>

#include "tuner/worker/timing.hpp"

namespace hone::internal {

Result<std::vector<double>> time_steps(Session& session, const PortBuffers& ports) {
  std::vector<double> steps;
  steps.reserve(session.network().step_count());
  double last = 0;
  const std::function<Status()> read_clock = [&] {
    Status finished = ports.device().finish();
    const double start = std::exchange(last, monotonic_seconds());
    steps.push_back(last - start);
    return finished;
  };
  HONE_TRY(ports.device().finish());
  last = monotonic_seconds();
  HONE_TRY(session.run_stepwise(ports.inputs(), ports.outputs(), read_clock));
  return steps;
}

double wait_within(std::span<const double> steps, double whole, double floor) {
  double low = 0;
  double high = steps.empty() ? 0 : std::ranges::max(steps);
  for (int halving = 0; halving < 40; ++halving) {
    const double wait = (low + high) / 2;
    double total = 0;
    for (const double step : steps) total += std::max(step - wait, floor);
    (total > whole ? low : high) = wait;
  }
  return low;
}

std::vector<double> median_steps(const std::vector<std::vector<double>>& runs) {
  std::vector<double> medians(runs[0].size());
  std::vector<double> samples(runs.size());
  for (std::size_t step = 0; step < medians.size(); ++step) {
    for (std::size_t run = 0; run < runs.size(); ++run) samples[run] = runs[run][step];
    std::ranges::sort(samples);
    medians[step] = samples[samples.size() / 2];
  }
  return medians;
}

}  // namespace hone::internal
