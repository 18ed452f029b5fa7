// What a nightly run learns of a network while it is benchmarked.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/graph/least_work.hpp"
#include "results/run.hpp"
#include "suite/bench/network_fixture.hpp"

namespace hone::internal {

class NetworkSamples {
 public:
  // `planned` is from apply_plan(), and `chosen` has the configs of its steps.
  NetworkSamples(const Graph& planned, std::span<const ChosenStep> chosen,
                 CandidateCache& candidates);

  const std::vector<MeasuredStep>& steps() const { return *steps_; }
  const std::vector<LeastWork>& work() const { return work_; }  // Of each of those.

  // One run. On a GPU a clock between the steps slows it, so every other run is timed whole.
  Status observe(NetworkFixture& fixture);

  // On the CPU, the sum of each step's quiet time. A whole run is long enough that a busy machine
  // spoils nearly all, but each step is soon seen undisturbed.
  std::optional<double> quiet_seconds() const;

  // The steps' times add up to `seconds`.
  NetworkRecord record(double seconds) const;

  double first_seconds = 0;
  Index peak_bytes = 0;
  std::optional<double> error;

 private:
  // A step's quiet time is the last of its few fastest, as the very fastest is partly luck.
  using Fastest = std::array<double, 3>;
  std::vector<double> quiet_times() const;

  bool is_cpu_;
  std::shared_ptr<std::vector<MeasuredStep>> steps_ = std::make_shared<std::vector<MeasuredStep>>();
  std::vector<LeastWork> work_;
  std::vector<std::size_t> places_;  // In `steps_`, of each step that runs.
  std::vector<Fastest> fastest_;     // Likewise of each, rising.
  std::size_t stepwise_runs_ = 0;
  std::vector<double> runs_;
};

}  // namespace hone::internal
