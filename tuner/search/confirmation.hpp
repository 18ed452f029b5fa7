// Turning a search's best trials into a choice. The least of many noisy times flatters its config,
// so no sample is used twice: heats pick a challenger among the finalists, and a final of fresh
// samples, interleaved with the default's and the standing choice's, decides and gives the figures.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/search/drift.hpp"

namespace hone::internal {

struct Effort {
  std::size_t finalists;
  int heat_rounds;   // After each such number of rounds, the slower half drops out.
  int final_rounds;  // A multiple of DriftWatch::kSamples.

  // About how many samples it takes.
  double samples() const { return 2.0 * (finalists - 1) * heat_rounds + 2.0 * final_rounds; }
};

// None of these configs is known to fail.
struct Contest {
  std::optional<Config> fallback;  // The default.
  std::optional<Config> standing;
  bool standing_is_stale = false;  // Then it must earn its place over the default again.
  std::vector<Config> finalists;
  Config pacer;
  Effort effort;
  double end = kForever;  // Past this, the final stops as soon as it has some steady rounds.
};

struct Verdict {
  Config config;
  double seconds = 0;
  double default_seconds = 0;
  Gain gain;
  bool is_steady = true;  // If not, nothing could be confirmed, and the config is the incumbent.
};

// Gives the least of up to `count` samples of a config, which it keeps prepared.
using Sampler = std::function<Result<double>(const Config& config, int count)>;

Result<Verdict> confirm(const Contest& contest, const Sampler& sample, Tester& tester,
                        DriftWatch& drift);

}  // namespace hone::internal
