// What a comparison says of networks beyond their verdicts: their figures, their limits, and the
// steps that account for a change.
#pragma once

#include <string>
#include <vector>

#include "reports/comparison.hpp"
#include "results/store.hpp"

namespace hone::internal::reports {

// The most that a network's median run may take.
struct TimeLimit {
  std::string name;  // "resnet50", "cpu/resnet50", or with its size or layout, "bert/seq=32".
  double seconds = 0;

  bool applies_to(Backend backend, std::string_view problem) const;
};

// The last of `limits` that applies, or else zero.
double limit_for(std::span<const TimeLimit> limits, Backend backend, std::string_view problem);

// Refuses a limit that applies to none of `networks`, which are backends and problems.
Status check_limits(std::span<const TimeLimit> limits,
                    std::span<const std::pair<Backend, std::string>> networks);

// `comparison` is of the store's history. `limits` replace those that were stored with the runs.
Status describe_networks(Store& store, std::span<const TimeLimit> limits, Comparison& comparison);

}  // namespace hone::internal::reports
