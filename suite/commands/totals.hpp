// A workload's time in each layout, from the stored times of its layers.
#pragma once

#include <functional>
#include <vector>

#include "results/records.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal {

struct LayoutLayers {
  std::string_view layout;  // "any" if no layer depends on it.
  std::vector<const Layer*> layers;
};

// The workload's layers in each layout that it has.
std::vector<LayoutLayers> layers_by_layout(const Workload& workload);

struct Total {
  std::string_view layout;
  Index layers = 0;
  Index covered = 0;  // The layers that have a choice. The times are of these, by their counts.
  double default_seconds = 0;
  double seconds = 0;
  bool has_gain = false;  // Some choice is clearly faster than its default.

  bool is_complete() const { return covered == layers; }
};

// `choice_of` gives null for a problem that has none.
std::vector<Total> totals_of(const Workload& workload,
                             const std::function<const Choice*(const Problem&)>& choice_of);

}  // namespace hone::internal
