// Which nodes hone can run. Only the importer knows, and only at given sizes, so it walks a sketch
// of the graph, at trial sizes where the model leaves them open.
#pragma once

#include <map>
#include <set>

#include "kernels/onnx/value.hpp"
#include "suite/provider/offer.hpp"

namespace hone::internal::provider {

struct Survey {
  std::set<std::size_t> runnable;
  std::map<std::size_t, std::string> reasons;  // Why others are not, where a rule says.

  // Each tensor that has a shape at the trial sizes. None has whose shape depends on data.
  std::map<std::string, importer::Value> values;

  bool has_misfit = false;  // Whether a node was broken at these sizes.
  double flops = 0;
};

Survey survey_graph(const Offer& offer);

// A region alone, with the inputs that it has in `whole`. Those that are computed from shapes stay
// constants.
Survey survey_region(const Offer& offer, const Region& region, const Survey& whole);

}  // namespace hone::internal::provider
