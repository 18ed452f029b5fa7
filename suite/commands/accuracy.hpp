// `hone tune --samples`: holds a network's f16 arithmetic to a tolerance on the user's own inputs.
#pragma once

#include "kernels/graph/candidate_cache.hpp"
#include "results/store.hpp"
#include "suite/commands/samples.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal {

struct Accuracy {
  double error = 0;  // The largest, as a share of its output's largest magnitude in f32.
  double tolerance = 0;
  Index samples = 0;
  Index products = 0;
  std::vector<std::string> in_f32;  // The first node of each product that stays so.
  double seconds = 0;               // Of a run, and of one with every product in f32, in turns.
  double f32_seconds = 0;
};

class AccuracyCheck {
 public:
  // All that it is given outlives it.
  AccuracyCheck(const WholeNetwork& network, std::span<const Sample> samples, double tolerance,
                const Catalog& catalog, Device& device, Store& store)
      : graph_(network.graph),
        samples_(samples),
        tolerance_(tolerance),
        candidates_(catalog, device),
        store_(store) {}

  // Picks the products that stay in f32 under the standing plan, and stores that if it is another.
  // Unless `afresh`, a plan that is within the tolerance stays as it is.
  Result<Accuracy> enforce(bool afresh);

 private:
  const Graph& graph_;
  std::span<const Sample> samples_;
  double tolerance_;
  CandidateCache candidates_;
  Store& store_;
};

}  // namespace hone::internal
