// Turning a search's best trials into a choice. The least of many noisy times flatters its config,
// so no sample is used twice: successive halving picks a challenger among the finalists. Final
// rounds of fresh samples, interleaved with the default's and the standing choice's, decide and
// give the figures.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/confirm/drift_monitor.hpp"

namespace hone::internal {

struct Effort {
  std::size_t finalists;
  int halving_rounds;  // After each such number of rounds, the slower half drops out.
  int final_rounds;    // A multiple of DriftMonitor::kSamples.

  // About how many samples it takes.
  double samples() const { return 2.0 * (finalists - 1) * halving_rounds + 2.0 * final_rounds; }
};

// None of these configs is known to fail.
struct ConfirmationPlan {
  std::optional<Config> fallback;  // The default.
  std::optional<Config> standing;
  bool standing_is_stale = false;  // Then it must earn its place over the default again.
  bool checks_cold = false;        // A win over the default must also hold with empty caches.
  std::vector<Config> finalists;
  Config probe;
  Effort effort;
  double end = kForever;  // Past this, the final rounds stop once some were steady.

  // Past this it decides as soon as it can, on any rounds. Pairs cancel most of the drift.
  double hurry_at = kForever;
  bool must_decide = false;  // Likewise if the device never settles.
};

struct Verdict {
  Config config;
  double seconds = 0;
  double default_seconds = 0;
  Gain gain;
  bool is_steady = true;    // If not, nothing could be confirmed, and the config is the incumbent.
  bool is_hurried = false;  // It will do, but should be confirmed again.
};

// Gives the least of a config's samples, and keeps it prepared.
using Sampler = std::function<Result<double>(const Config&, Sampling)>;

Result<Verdict> confirm(const ConfirmationPlan& plan, const Sampler& sample, Tester& tester,
                        DriftMonitor& drift);

}  // namespace hone::internal
