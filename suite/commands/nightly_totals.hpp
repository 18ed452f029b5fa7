// A workload's weighted total in a nightly run, which is stored as a network is.
#pragma once

#include <functional>
#include <optional>

#include "results/run.hpp"
#include "suite/commands/totals.hpp"

namespace hone::internal {

struct WorkloadTotal {
  std::string key;  // "workload/NAME", and then "/nhwc" if the layout matters.
  std::vector<const Layer*> layers;

  // None for a quoted problem, or for a model that runs whole.
  static std::vector<WorkloadTotal> of(const Workload& workload);

  // From a measurement of each layer, in order. It fails if one of them did.
  Measurement from(std::span<const Measurement* const> measured) const;
};

}  // namespace hone::internal
